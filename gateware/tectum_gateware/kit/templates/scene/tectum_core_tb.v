  // The last input closes the only frame. The network's outputs show whether its counts were right.
  wire [31:0] closed_us = inputs[TECTUM_TEST_INPUTS-1][TECTUM_INPUT_T_US_LSB+:32];
  wire promises = m_axis_tdata[TECTUM_RESULT_REPORTS_LSB];
  assign is_right = is_report ? m_axis_tdata[TECTUM_REPORT0_T_US_LSB+:32] == closed_us
                              : promises == (results == TECTUM_TEST_INPUTS - 1);
  assign patience = 16 * (TECTUM_TEST_INPUTS + TECTUM_CHIP_BYTES) + JOB_PATIENCE;

  initial begin
    power_up;
    load_network;
    write(TECTUM_REG_SLOT_BYTES, TECTUM_SLOT_BYTES);
    write(TECTUM_REG_FRAMES_WAIT, 1);
    run_all;
    check_outputs;
    read(TECTUM_REG_FRAME_CLOCKS);
    $display("PASS: %0d outputs are the model's, %0d clocks after the end.", TECTUM_OUTPUTS, word);
    $finish;
  end
