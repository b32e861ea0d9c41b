// TECTUM_GET(word, RESULT_LABEL) is a field. TECTUM_PUT(INPUT_X, 120) is a word with only that.
#define TECTUM_MASK(bits) ((UINT64_C(1) << (bits)) - 1)
#define TECTUM_GET(word, field) \
    ((uint32_t)(((uint64_t)(word) >> TECTUM_##field##_LSB) & TECTUM_MASK(TECTUM_##field##_BITS)))
#define TECTUM_PUT(field, value) \
    (((uint64_t)(value) & TECTUM_MASK(TECTUM_##field##_BITS)) << TECTUM_##field##_LSB)

// An event as a word for s_axis. Its time may wrap.
static inline uint64_t tectum_event(uint32_t t_us, uint16_t x, uint16_t y, int is_on) {
    return TECTUM_PUT(INPUT_T_US, t_us) | TECTUM_PUT(INPUT_X, x) | TECTUM_PUT(INPUT_Y, y) |
           TECTUM_PUT(INPUT_P, is_on != 0);
}
