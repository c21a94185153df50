#pragma once

#include <Common/MAToolsMPI.hxx>
#include <assay.h>
#include <fstream>
#include <iostream>
#include <locale>
#include <sstream>
#include <string>

namespace MATools::MAOutput
{

// These programs get MATools' table and files, and not libassay's as well.
inline const bool is_libassay_quiet = (assay_set(ASSAY_TABLE, 0), assay_set(ASSAY_FILE, 0), true);

template <typename... Words> void printMessage(const Words &...words)
{
    if (!MPI::is_master())
        return;
    [[maybe_unused]] const char *space = "";
    ((std::cout << space << words, space = " "), ...);
    std::cout << std::endl;
}

// Numbers in it keep their point, whatever locale the program has chosen.
inline std::ostringstream plain_text()
{
    std::ostringstream text;
    text.imbue(std::locale::classic());
    return text;
}

inline void save(const std::string &name, const std::string &text)
{
    std::ofstream file(name);
    if (!(file << text << std::flush))
        std::cerr << "MATools_LOG: cannot write " << name << std::endl;
}

} // namespace MATools::MAOutput
