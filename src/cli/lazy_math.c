/*
 * A distribution's SQLite archive refers to libm for SQL functions that we never call, and loading
 * libm would add a tenth to the time of every command. These load it only if they are called.
 * If SQLite needs one that is not here, the linker takes libm as usual.
 */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <stdlib.h>

typedef double unary(double);
typedef double binary(double, double);

static void *from_libm(const char *name)
{
	void *libm = dlopen(LIBM_SO, RTLD_LAZY);
	void *function = libm ? dlsym(libm, name) : NULL;
	if (!function)
		abort();
	return function;
}

/* clang-format off */
#define UNARY(name) unary name; double name(double x) { return ((unary *)from_libm(#name))(x); }
#define BINARY(name) binary name; \
	double name(double x, double y) { return ((binary *)from_libm(#name))(x, y); }

UNARY(acos) UNARY(acosh) UNARY(asin) UNARY(asinh) UNARY(atan) UNARY(atanh)
UNARY(cos) UNARY(cosh) UNARY(sin) UNARY(sinh) UNARY(tan) UNARY(tanh)
UNARY(exp) UNARY(log) UNARY(log2) UNARY(log10) UNARY(sqrt) UNARY(trunc)
BINARY(atan2) BINARY(fmod) BINARY(pow)
