static const uint32_t BASE = 0x10000000;
static std::vector<uint64_t> memory;

// The memory serves one burst at a time each way.
static void tick() {
    static uint32_t read_at, reads_left, write_at, writes_left, answers_left;
    auto &c = core();
    c.m_axi_arready = !reads_left, c.m_axi_rvalid = reads_left > 0, c.m_axi_rlast = reads_left == 1;
    c.m_axi_rdata = reads_left ? memory.at(read_at) : 0;
    c.m_axi_awready = !writes_left, c.m_axi_wready = writes_left > 0;
    c.m_axi_bvalid = answers_left > 0;
    c.eval();
    if (c.m_axi_rvalid && c.m_axi_rready) read_at++, reads_left--;
    if (c.m_axi_arvalid && c.m_axi_arready)
        read_at = (c.m_axi_araddr - BASE) / 8, reads_left = c.m_axi_arlen + 1;
    if (c.m_axi_bvalid && c.m_axi_bready) answers_left--;
    // The core writes whole beats.
    if (c.m_axi_wvalid && c.m_axi_wready)
        memory.at(write_at++) = c.m_axi_wdata, answers_left += !--writes_left;
    if (c.m_axi_awvalid && c.m_axi_awready)
        write_at = (c.m_axi_awaddr - BASE) / 8, writes_left = c.m_axi_awlen + 1;
    rise();
}

uint8_t *tectum_memory(uint32_t bytes, uint32_t *address) {
    memory.resize(bytes / 8);
    *address = BASE;
    return reinterpret_cast<uint8_t *>(memory.data());
}

void tectum_sync() {}
