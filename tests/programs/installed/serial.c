#include <assay.h>

int main(void)
{
    ASSAY_SCOPE("in_c");
    return 0;
}
