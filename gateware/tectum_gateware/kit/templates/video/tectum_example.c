static int run_test(void) {
    uint8_t *memory = load_network();

    // For each job: up to TECTUM_MAX_CHIPS chips, TECTUM_CHIP_BYTES apart.
    for (uint32_t pixel = 0; pixel < TECTUM_CHIP_HEIGHT * TECTUM_CHIP_WIDTH; pixel++)
        memcpy(memory + TECTUM_INPUT_OFFSET + pixel * TECTUM_PIXEL_BYTES,
               test_chip + pixel * TECTUM_CHIP_CHANNELS, TECTUM_CHIP_CHANNELS);
    tectum_sync();
    tectum_write(TECTUM_REG_CHIPS, 1);
    tectum_write(TECTUM_REG_START, 1);
    if (!is_ready_within(TECTUM_JOB_CYCLES)) return fail("the job does not end");
    if (tectum_read(TECTUM_REG_JOB_FAULT)) return fail("the memory refused the core");
    tectum_sync();
    if (!are_the_models(memory + TECTUM_OUTPUT_OFFSET)) return fail("an output is not the model's");
    printf("PASS: %d outputs are the model's, after %lu clocks.\n", TECTUM_OUTPUTS,
           (unsigned long)tectum_read(TECTUM_REG_JOB_CLOCKS));
    return 0;
}
