static void tick() { rise(); }
