// Checks tectum_core.v against the exact model's answers, and against tectum_core.md's timing.
// It prints PASS, or else FAIL and ends with a status that is not 0. In this folder:
//
//   iverilog -o bench tectum_core_tb.v tectum_core.v && vvp bench
//
// `vvp bench +vcd` also writes the ports to tectum_core_tb.vcd.
module tectum_core_tb;
@parameters@

@sizes@

@core@

  always #4 aclk = !aclk;

  integer now = 0;
  // Seeded noise for the stalls.
  reg [31:0] noise = 1;
  always @(posedge aclk) begin
    now <= now + 1;
    noise <= noise * 1664525 + 1013904223;
  end

  // An X fails too.
  task automatic check(input is_right, input [8*64-1:0] claim);
    if (is_right !== 1'b1) $fatal(1, "FAIL at clock %0d. Expected: %0s", now, claim);
  endtask

  // The tasks start and end on a falling edge, so they never race the core.
  task write(input [11:0] address, input [31:0] value);
    begin
      {s_axi_awaddr, s_axi_wdata, s_axi_wstrb} = {address, value, 4'hf};
      {s_axi_awvalid, s_axi_wvalid, s_axi_bready} = 3'b111;
      @(negedge aclk) check(s_axi_awready && s_axi_wready, "a write is taken after 1 clock");
      @(negedge aclk) check(s_axi_bvalid && s_axi_bresp == 0, "a write is answered after 2 clocks");
      {s_axi_awvalid, s_axi_wvalid} = 2'b00;
      @(negedge aclk);
    end
  endtask

  reg [31:0] word;
  task read(input [11:0] address);
    begin
      {s_axi_araddr, s_axi_arvalid, s_axi_rready} = {address, 2'b11};
      check(s_axi_arready, "a read is taken at once");
      @(negedge aclk) s_axi_arvalid = 0;
      @(negedge aclk) check(s_axi_rvalid && s_axi_rresp == 0, "a read is answered after 2 clocks");
      word = s_axi_rdata;
      @(negedge aclk);
    end
  endtask

  integer began;
  task await_ready(input integer most_cycles);
    begin
      began = now;
      word = 0;
      while (word !== 1) begin
        check(now - began <= most_cycles, "the core is ready in time");
        read(TECTUM_REG_READY);
      end
    end
  endtask

  task power_up;
    begin
      if ($test$plusargs("vcd")) begin
        $dumpfile("tectum_core_tb.vcd");
        $dumpvars(1, tectum_core_tb);
      end
      repeat (4) @(posedge aclk);
      @(negedge aclk) aresetn = 1;
      await_ready(TECTUM_READY_CYCLES);
      $display("Ready %0d clocks after the reset.", now - began);
      read(TECTUM_REG_IDENTITY);
      check(word == TECTUM_IDENTITY, "the identity is Tectum's");
      read(TECTUM_REG_MAP_CHECKSUM);
      check(word == TECTUM_MAP_CHECKSUM, "the register map is this bench's");
    end
  endtask

@parts@
endmodule
