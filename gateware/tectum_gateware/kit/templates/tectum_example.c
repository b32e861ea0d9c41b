// Runs a test through tectum_core.v with no operating system, and returns 0 if it passes.
//
// For a board, define TECTUM_BASE as the address of s_axi, and write the functions under "Yours".
// tectum_harness.cpp has them for the simulated core. With this folder's files:
//
//   sources='tectum_core.v tectum_example.c tectum_harness.cpp'
//   verilator --cc --exe --build -CFLAGS -DTECTUM_SIMULATED -o example $sources && obj_dir/example
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "tectum_core.h"
#include "tectum_vectors.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#ifdef TECTUM_SIMULATED
uint32_t tectum_read(uint32_t offset);
void tectum_write(uint32_t offset, uint32_t value);
#else
#ifndef TECTUM_BASE
#define TECTUM_BASE 0x43c00000u
#endif
static volatile uint32_t *const registers = (volatile uint32_t *)(uintptr_t)TECTUM_BASE;
static uint32_t tectum_read(uint32_t offset) { return registers[offset / 4]; }
static void tectum_write(uint32_t offset, uint32_t value) { registers[offset / 4] = value; }
#endif

static int fail(const char *reason) {
    printf("FAIL: %s\n", reason);
    return 1;
}

// A read takes three clocks or more, so this is ample.
static int is_ready_within(uint32_t cycles) {
    for (uint32_t tries = 0; tries < cycles; tries++)
        if (tectum_read(TECTUM_REG_READY)) return 1;
    return 0;
}

@parts@

int main(void) {
    if (tectum_read(TECTUM_REG_IDENTITY) != TECTUM_IDENTITY) return fail("no Tectum core is here");
    if (tectum_read(TECTUM_REG_MAP_CHECKSUM) != TECTUM_MAP_CHECKSUM)
        return fail("the core and tectum_core.h come from different builds");
    tectum_write(TECTUM_REG_RESET, 1);
    if (!is_ready_within(TECTUM_READY_CYCLES)) return fail("the reset does not end");
    return run_test();
}
