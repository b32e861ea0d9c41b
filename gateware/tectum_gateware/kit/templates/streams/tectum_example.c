// Yours: a FIFO or a DMA on each stream. They never wait, and return whether a word has moved.
int tectum_send(uint64_t word);
int tectum_receive(uint64_t *word);
