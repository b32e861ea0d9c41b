  // A result for each input, and then the words of all the reports.
  reg [63:0] outputs[0:TECTUM_TEST_OUTPUTS-1];
  wire [31:0] place = is_report ? TECTUM_TEST_INPUTS + report_words : results;
  assign is_right = m_axis_tdata == outputs[place];
  // An answer that expires has the memories swept again.
  assign patience = 16 * (TECTUM_TEST_INPUTS + TECTUM_READY_CYCLES);

  initial begin
    $readmemh("tectum_core_tb_outputs.hex", outputs);
    power_up;
    run_all;
    check(results + report_words == TECTUM_TEST_OUTPUTS, "every report came");
    $display("PASS: %0d results and %0d reports are the model's.", results, promised);
    $finish;
  end
