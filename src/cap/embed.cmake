# Writes image.c, which holds the bytes of LIBRARY for src/runner/cap_setup.c.
file(SHA256 ${LIBRARY} hash)
string(SUBSTRING ${hash} 0 16 hash)
file(READ ${LIBRARY} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(WRITE image.c "#include <stddef.h>
const unsigned char cap_image[] = {${bytes}};
const size_t cap_image_size = sizeof cap_image;
const char cap_image_hash[] = \"${hash}\";
")
