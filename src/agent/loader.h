#pragma once

/*
 * Redirects the imports of every module and labels its static data, now and as more are
 * loaded. Not safe in a signal handler.
 */
void loader_start(void);

/* In the parent. */
void loader_before_fork(void);
void loader_after_fork(void);
