// The board of tectum_example.c, made of Verilator's model. Verilator compiles both files as C++.
#include <cstdint>
#include <vector>

#include "Vtectum_core.h"

static void tick();

// The first access powers it up.
static Vtectum_core &core() {
    static Vtectum_core *model;
    if (!model) {
        model = new Vtectum_core;
        for (int clock = 0; clock < 4; clock++) tick();
        model->aresetn = model->s_axi_bready = model->s_axi_rready = 1;
    }
    return *model;
}

static void rise() {
    core().eval();
    core().aclk = 1;
    core().eval();
    core().aclk = 0;
}

uint32_t tectum_read(uint32_t offset) {
    auto &c = core();
    c.s_axi_araddr = offset, c.s_axi_arvalid = 1;
    while (!c.s_axi_arready) tick();
    tick();
    c.s_axi_arvalid = 0;
    while (!c.s_axi_rvalid) tick();
    uint32_t value = c.s_axi_rdata;
    tick();
    return value;
}

void tectum_write(uint32_t offset, uint32_t value) {
    auto &c = core();
    c.s_axi_awaddr = offset, c.s_axi_wdata = value, c.s_axi_wstrb = 0xf;
    c.s_axi_awvalid = c.s_axi_wvalid = 1;
    while (!c.s_axi_awready) tick();
    tick();
    c.s_axi_awvalid = c.s_axi_wvalid = 0;
    while (!c.s_axi_bvalid) tick();
    tick();
}

@parts@
