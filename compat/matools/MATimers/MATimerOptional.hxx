#pragma once

namespace MATools::MATimer::Optional
{

// Trees are always merged by path, so the first of these changes nothing.
// clang-format off
inline bool &get_full_tree_mode() { static bool is_on = false; return is_on; }
inline bool &get_print_timetable() { static bool is_on = true; return is_on; }
inline bool &get_write_file() { static bool is_on = true; return is_on; }

inline void active_full_tree_mode() { get_full_tree_mode() = true; }
inline void enable_print_timetable() { get_print_timetable() = true; }
inline void disable_print_timetable() { get_print_timetable() = false; }
inline void enable_write_file() { get_write_file() = true; }
inline void disable_write_file() { get_write_file() = false; }

inline bool is_full_tree_mode() { return get_full_tree_mode(); }
inline bool is_print_timetable() { return get_print_timetable(); }
inline bool is_write_file() { return get_write_file(); }
// clang-format on

} // namespace MATools::MATimer::Optional
