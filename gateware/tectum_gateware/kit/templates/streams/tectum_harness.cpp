int tectum_send(uint64_t word) {
    auto &c = core();
    bool moves = c.s_axis_tready;
    c.s_axis_tdata = word, c.s_axis_tvalid = moves;
    tick();
    c.s_axis_tvalid = 0;
    return moves;
}

int tectum_receive(uint64_t *word) {
    auto &c = core();
    bool moves = c.m_axis_tvalid;
    *word = c.m_axis_tdata, c.m_axis_tready = 1;
    tick();
    c.m_axis_tready = 0;
    return moves;
}
