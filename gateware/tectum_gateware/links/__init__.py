"""What joins a core to a host or a sensor. `systems` joins the parts of each kind of link."""
