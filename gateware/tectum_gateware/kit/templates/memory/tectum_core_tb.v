  localparam BASE = 'h1000_0000, WORDS = TECTUM_TOTAL_BYTES / 8;
  reg [63:0] memory[0:WORDS-1];
  // `mask` leaves out the bytes that lie between the results.
  reg [63:0] outputs[0:TECTUM_TEST_OUTPUTS-1];
  reg [63:0] mask[0:TECTUM_TEST_OUTPUTS-1];

  task automatic check_burst(input [31:0] address, input [7:0] length);
    begin
      check(length < 16 && address % 8 == 0, "a burst is at most 16 aligned beats");
      check(address % 4096 + 8 * length < 4096, "a burst stays within its page");
      check(address >= BASE && address + 8 * length < BASE + 8 * WORDS, "a burst is in the memory");
    end
  endtask

  // The memory serves one burst at a time each way, and stalls at random.
  integer read_at = 0, reads_left = 0, write_at = 0, writes_left = 0, lane;

  always @(posedge aclk) if (aresetn) begin
    if (m_axi_arvalid && m_axi_arready) begin
      check_burst(m_axi_araddr, m_axi_arlen);
      read_at = (m_axi_araddr - BASE) / 8;
      reads_left = {24'd0, m_axi_arlen} + 1;
    end
    if (m_axi_rready || !m_axi_rvalid) begin
      m_axi_rvalid <= 0;
      if (reads_left > 0 && noise[31:29] != 0) begin
        {m_axi_rvalid, m_axi_rlast, m_axi_rdata} <= {1'b1, reads_left == 1, memory[read_at]};
        read_at = read_at + 1;
        reads_left = reads_left - 1;
      end
    end
    m_axi_arready <= reads_left == 0;
  end

  always @(posedge aclk) if (aresetn) begin
    if (m_axi_bready) m_axi_bvalid <= 0;
    if (m_axi_awvalid && m_axi_awready) begin
      check_burst(m_axi_awaddr, m_axi_awlen);
      write_at = (m_axi_awaddr - BASE) / 8;
      writes_left = {24'd0, m_axi_awlen} + 1;
    end
    if (m_axi_wvalid && m_axi_wready) begin
      check(m_axi_wlast == (writes_left == 1), "wlast is on the last beat");
      for (lane = 0; lane < 8; lane = lane + 1)
        if (m_axi_wstrb[lane]) memory[write_at][8*lane+:8] = m_axi_wdata[8*lane+:8];
      write_at = write_at + 1;
      writes_left = writes_left - 1;
      if (m_axi_wlast) m_axi_bvalid <= 1;
    end
    m_axi_awready <= writes_left == 0;
    m_axi_wready <= writes_left > 0 && !m_axi_bvalid && noise[28:26] != 0;
  end

  localparam FIRST_WEIGHT = TECTUM_PROGRAM_WORDS;
  localparam JOB_PATIENCE = TECTUM_JOB_CYCLES < 1 << 28 ? 4 * TECTUM_JOB_CYCLES : 1 << 30;
  integer at;
  task load_network;
    begin
      // No result may depend on what the scratch space held.
      for (at = 0; at < WORDS; at = at + 1) memory[at] = 64'hdead_beef_0bad_f00d;
      $readmemh("program.mem", memory, 0, FIRST_WEIGHT - 1);
      $readmemh("weights.mem", memory, FIRST_WEIGHT, FIRST_WEIGHT + TECTUM_WEIGHT_WORDS - 1);
      write(TECTUM_REG_WORK_ADDRESS, BASE);
      write(TECTUM_REG_INPUT_ADDRESS, BASE + TECTUM_INPUT_OFFSET);
      write(TECTUM_REG_OUTPUT_ADDRESS, BASE + TECTUM_OUTPUT_OFFSET);
    end
  endtask

  reg [63:0] got;
  task check_outputs;
    begin
      $readmemh("tectum_core_tb_outputs.hex", outputs);
      $readmemh("tectum_core_tb_mask.hex", mask);
      for (at = 0; at < TECTUM_TEST_OUTPUTS; at = at + 1) begin
        got = memory[TECTUM_OUTPUT_OFFSET / 8 + at] & mask[at];
        if (got !== outputs[at]) $display("Word %0d: %h, and not %h.", at, got, outputs[at]);
        check(got == outputs[at], "each output is the model's");
      end
      read(TECTUM_REG_JOB_FAULT);
      check(word == 0, "the job met no fault");
    end
  endtask
