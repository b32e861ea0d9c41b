static void print_report(const uint64_t *report) {
    static const char *const names[] = TECTUM_CLASS_NAMES;
    printf("%lu us: ", (unsigned long)TECTUM_GET(report[0], REPORT0_T_US));
    if (TECTUM_GET(report[0], REPORT0_FOUND))
        printf("%s at (%u, %u)\n", names[TECTUM_GET(report[0], REPORT0_LABEL)],
               (unsigned)TECTUM_GET(report[1], REPORT1_X),
               (unsigned)TECTUM_GET(report[1], REPORT1_Y));
    else
        puts(TECTUM_GET(report[0], REPORT0_EXPIRED) ? "expired" : "nothing");
}

// The model is in the core already. test_outputs has all the results, and then all the reports.
static int run_test(void) {
    size_t sent = 0, results = 0, report_words = 0;
    uint64_t word, report[TECTUM_REPORT_WORDS] = {0};
    uint32_t idle = 0;
    while (results + report_words < COUNT(test_outputs)) {
        if (idle++ > 4 * TECTUM_READY_CYCLES) return fail("the streams have stalled");
        // Both streams are served in turn: the core takes no more once its output is full.
        if (sent < COUNT(test_inputs) && tectum_send(test_inputs[sent])) sent++;
        if (!tectum_receive(&word)) continue;
        idle = 0;
        int is_report = TECTUM_GET(word, RESULT_IS_REPORT);
        size_t at = is_report ? COUNT(test_inputs) + report_words++ : results++;
        if (at >= COUNT(test_outputs) || word != test_outputs[at])
            return fail("a word is not the model's");
        if (is_report) {
            report[(report_words - 1) % TECTUM_REPORT_WORDS] = word;
            if (report_words % TECTUM_REPORT_WORDS == 0) print_report(report);
        }
    }
    printf("PASS: %lu results are the model's.\n", (unsigned long)results);
    return 0;
}
