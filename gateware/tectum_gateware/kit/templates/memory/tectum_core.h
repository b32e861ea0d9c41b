// A result map: rows of pixels, each of which starts with its channels as int8 or int32.
struct tectum_map {
    uint32_t offset, height, width, channels, pixel_bytes, value_bytes;
};
// An initialiser for all of a chip's.
#define TECTUM_MAPS {@maps@}
