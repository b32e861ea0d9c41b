// The registers and words of tectum_core.v, for C99 and C++. tectum_core.md has the timing.
#ifndef TECTUM_CORE_H
#define TECTUM_CORE_H

#include <stdint.h>

@defines@
// An initialiser for the names by label, with a null pointer after the last.
#define TECTUM_CLASS_NAMES {@class_names@}

@parts@

#endif
