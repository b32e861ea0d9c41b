// test_inputs make one frame. A longer stream's frames go round the slots in the same way.
static int run_test(void) {
    const uint8_t *slots = load_network() + TECTUM_OUTPUT_OFFSET;
    size_t sent = 0, results = 0;
    uint32_t frames = 0, idle = 0;
    uint64_t word;
    tectum_write(TECTUM_REG_SLOT_BYTES, TECTUM_SLOT_BYTES);
    tectum_write(TECTUM_REG_FRAMES_READ, 0);
    tectum_write(TECTUM_REG_FRAMES_WAIT, 1);
    while (results < COUNT(test_inputs) || !frames) {
        if (idle++ / 4 > TECTUM_JOB_CYCLES + TECTUM_CHIP_BYTES) return fail("the core has stalled");
        // Both streams are served in turn: the core takes no more once its output is full.
        if (sent < COUNT(test_inputs) && tectum_send(test_inputs[sent])) sent++;
        if (!tectum_receive(&word)) continue;
        idle = 0;
        if (!TECTUM_GET(word, RESULT_IS_REPORT)) {
            results++;
            continue;
        }
        if (tectum_read(TECTUM_REG_JOB_FAULT)) return fail("the memory refused the core");
        tectum_sync();
        if (!are_the_models(slots + frames % TECTUM_SLOTS * TECTUM_SLOT_BYTES))
            return fail("an output is not the model's");
        tectum_write(TECTUM_REG_FRAMES_READ, ++frames);
        printf("%lu us: a frame of %u events\n", (unsigned long)TECTUM_GET(word, REPORT0_T_US),
               (unsigned)TECTUM_GET(word, REPORT0_EVENTS));
    }
    printf("PASS: %d outputs are the model's.\n", TECTUM_OUTPUTS);
    return 0;
}
