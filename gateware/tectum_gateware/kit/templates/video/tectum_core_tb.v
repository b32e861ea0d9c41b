  localparam FIRST = TECTUM_INPUT_OFFSET / 8;
  initial begin
    power_up;
    load_network;
    $readmemh("tectum_core_tb_inputs.hex", memory, FIRST, FIRST + TECTUM_TEST_INPUTS - 1);
    write(TECTUM_REG_CHIPS, 1);
    write(TECTUM_REG_START, 1);
    await_ready(JOB_PATIENCE);
    check_outputs;
    read(TECTUM_REG_JOB_CLOCKS);
    $display("PASS: %0d outputs are the model's, after %0d clocks.", TECTUM_OUTPUTS, word);
    $finish;
  end
