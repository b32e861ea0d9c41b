  reg [63:0] inputs[0:TECTUM_TEST_INPUTS-1];
  initial $readmemh("tectum_core_tb_inputs.hex", inputs);

  // While `count` is 0, both streams rest.
  integer count = 0, sent = 0, results = 0, report_words = 0, promised = 0, first_sent = 0;
  reg stalls = 0;
  wire sends = s_axis_tvalid && s_axis_tready;
  wire [31:0] next = sends ? sent + 1 : sent;

  always @(posedge aclk) begin
    sent <= count == 0 ? 0 : next;
    if (sends && sent == 0) first_sent <= now;
    if (sends || !s_axis_tvalid) begin
      s_axis_tvalid <= next < count && !(stalls && noise[31:29] == 0);
      s_axis_tdata <= inputs[next];
    end
  end

  wire is_report = m_axis_tdata[TECTUM_RESULT_IS_REPORT_LSB];
  // Whether the word on m_axis is the model's, and the clocks that a run may take.
  wire is_right;
  wire [31:0] patience;

  always @(posedge aclk) begin
    m_axis_tready <= !(stalls && noise[28:26] == 0);
    if (count == 0) {results, report_words, promised} <= 0;
    if (aresetn && m_axis_tvalid !== 0 && m_axis_tready) begin
      if (is_right !== 1) $display("After %0d results came %h.", results, m_axis_tdata);
      check(m_axis_tvalid && is_right, "each word is the model's");
      check(results > 0 || stalls || now - first_sent == TECTUM_LATENCY_CYCLES, "the latency");
      if (is_report) report_words <= report_words + 1;
      else results <= results + 1;
      if (!is_report && m_axis_tdata[TECTUM_RESULT_REPORTS_LSB]) promised <= promised + 1;
    end
  end

  task run(input integer words, input with_stalls);
    begin
      {count, stalls, began} = {words, with_stalls, now};
      while (results < words || report_words < TECTUM_REPORT_WORDS * promised) begin
        check(now - began < patience, "every word is answered in time");
        @(negedge aclk);
      end
      repeat (TECTUM_LATENCY_CYCLES) @(negedge aclk);
      check(results == words && report_words == TECTUM_REPORT_WORDS * promised, "no more words");
    end
  endtask

  // A short run at full speed, and a soft reset, after which the stream starts afresh.
  task run_all;
    begin
      run(TECTUM_TEST_INPUTS < 100 ? TECTUM_TEST_INPUTS / 2 : 50, 0);
      count = 0;
      write(TECTUM_REG_RESET, 1);
      await_ready(TECTUM_READY_CYCLES);
      run(TECTUM_TEST_INPUTS, 1);
    end
  endtask
