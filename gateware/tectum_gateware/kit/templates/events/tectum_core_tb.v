  // `outputs` has a result for each input, and then the words of all the reports.
  reg [63:0] inputs[0:TECTUM_TEST_INPUTS-1];
  reg [63:0] outputs[0:TECTUM_TEST_OUTPUTS-1];
  localparam REPORT_WORDS = 3;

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
  wire [63:0] expected = outputs[is_report ? TECTUM_TEST_INPUTS + report_words : results];

  always @(posedge aclk) begin
    m_axis_tready <= !(stalls && noise[28:26] == 0);
    if (count == 0) {results, report_words, promised} <= 0;
    if (aresetn && m_axis_tvalid !== 0 && m_axis_tready) begin
      if (m_axis_tdata !== expected)
        $display("After %0d results: %h, and not %h.", results, m_axis_tdata, expected);
      check(m_axis_tvalid && m_axis_tdata == expected, "each word is the model's");
      check(results > 0 || stalls || now - first_sent == TECTUM_LATENCY_CYCLES, "the latency");
      if (is_report) report_words <= report_words + 1;
      else results <= results + 1;
      if (!is_report && m_axis_tdata[TECTUM_RESULT_REPORTS_LSB]) promised <= promised + 1;
    end
  end

  task run(input integer words, input with_stalls);
    begin
      {count, stalls, began} = {words, with_stalls, now};
      while (results < words || report_words < REPORT_WORDS * promised) begin
        // An answer that expires has the memories swept again.
        check(now - began < 16 * (words + TECTUM_READY_CYCLES), "every word is answered in time");
        @(negedge aclk);
      end
      repeat (TECTUM_LATENCY_CYCLES) @(negedge aclk);
      check(results == words && report_words == REPORT_WORDS * promised, "no word is too many");
    end
  endtask

  initial begin
    $readmemh("tectum_core_tb_inputs.hex", inputs);
    $readmemh("tectum_core_tb_outputs.hex", outputs);
    power_up;
    run(TECTUM_TEST_INPUTS < 50 ? TECTUM_TEST_INPUTS : 50, 0);

    // After a soft reset the stream starts afresh.
    count = 0;
    write(TECTUM_REG_RESET, 1);
    await_ready(TECTUM_READY_CYCLES);
    run(TECTUM_TEST_INPUTS, 1);
    check(results + report_words == TECTUM_TEST_OUTPUTS, "every report came");
    $display("PASS: %0d results and %0d reports are the model's.", results, promised);
    $finish;
  end
