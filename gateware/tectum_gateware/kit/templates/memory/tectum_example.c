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

static int are_the_models(const uint8_t *results) {
    static const struct tectum_map maps[] = TECTUM_MAPS;
    const int32_t *expected = test_outputs;
    for (const struct tectum_map *map = maps; map < maps + COUNT(maps); map++)
        for (uint32_t index = 0; index < map->height * map->width * map->channels; index++)
            if (value_at(results, map, index) != *expected++) return 0;
    return 1;
}

// Once: the program and the weights, and where all else lies.
static uint8_t *load_network(void) {
    uint32_t address;
    uint8_t *memory = tectum_memory(TECTUM_TOTAL_BYTES, &address);
    memcpy(memory, test_network, sizeof test_network);
    tectum_sync();
    tectum_write(TECTUM_REG_WORK_ADDRESS, address);
    tectum_write(TECTUM_REG_INPUT_ADDRESS, address + TECTUM_INPUT_OFFSET);
    tectum_write(TECTUM_REG_OUTPUT_ADDRESS, address + TECTUM_OUTPUT_OFFSET);
    return memory;
}
