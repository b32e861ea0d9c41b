"""The errors that users are meant to see."""


class DeviceError(OSError):
    """A failure whose message names the cause and the remedy."""


class DeviceTimeout(DeviceError):
    """The board did not answer in time. The driver's next call starts it afresh."""


MEMORY_REFUSED = "The memory refused the FPGA's access. Check the device tree."
