#include "../run/planted.h"

void plugin_maps(void)
{
    CHECK(touched(11 * MIB));
}
