// Yours: memory that m_axi reaches, at a multiple of TECTUM_ALIGNMENT. Returns the processor's
// pointer to it, and sets the core's `address`.
uint8_t *tectum_memory(uint32_t bytes, uint32_t *address);
// Yours: write the data cache back, invalidate it, and wait until that is done.
void tectum_sync(void);

// Both the core and this code are little-endian.
static int32_t value_at(const uint8_t *results, const struct tectum_map *map, uint32_t index) {
    const uint8_t *pixel = results + map->offset + index / map->channels * map->pixel_bytes;
    int32_t total;
    if (map->value_bytes == 1) return (int8_t)pixel[index % map->channels];
    memcpy(&total, pixel + index % map->channels * sizeof total, sizeof total);
    return total;
}

static int run_test(void) {
    static const struct tectum_map maps[] = TECTUM_MAPS;
    uint32_t address, outputs = 0;
    uint8_t *memory = tectum_memory(TECTUM_TOTAL_BYTES, &address);

    // Once: the program and the weights.
    memcpy(memory, test_network, sizeof test_network);
    tectum_write(TECTUM_REG_WORK_ADDRESS, address);

    // For each job: up to TECTUM_MAX_CHIPS chips, TECTUM_CHIP_BYTES apart.
    for (uint32_t pixel = 0; pixel < TECTUM_CHIP_HEIGHT * TECTUM_CHIP_WIDTH; pixel++)
        memcpy(memory + TECTUM_INPUT_OFFSET + pixel * TECTUM_PIXEL_BYTES,
               test_chip + pixel * TECTUM_CHIP_CHANNELS, TECTUM_CHIP_CHANNELS);
    tectum_sync();
    tectum_write(TECTUM_REG_INPUT_ADDRESS, address + TECTUM_INPUT_OFFSET);
    tectum_write(TECTUM_REG_OUTPUT_ADDRESS, address + TECTUM_OUTPUT_OFFSET);
    tectum_write(TECTUM_REG_CHIPS, 1);
    tectum_write(TECTUM_REG_START, 1);
    if (!is_ready_within(TECTUM_JOB_CYCLES)) return fail("the job does not end");
    if (tectum_read(TECTUM_REG_JOB_FAULT)) return fail("the memory refused the core");
    tectum_sync();

    for (const struct tectum_map *map = maps; map < maps + COUNT(maps); map++)
        for (uint32_t index = 0; index < map->height * map->width * map->channels; index++)
            if (value_at(memory + TECTUM_OUTPUT_OFFSET, map, index) != test_outputs[outputs++])
                return fail("an output is not the model's");
    printf("PASS: %lu outputs are the model's, after %lu clocks.\n", (unsigned long)outputs,
           (unsigned long)tectum_read(TECTUM_REG_JOB_CLOCKS));
    return 0;
}
