#include "cap/driver.h"

#include <dlfcn.h>

dlsym_function *real_dlsym(void)
{
	/* Today's, then the first on x86-64, then the first on ARM and POWER. */
	static const char *const versions[] = { "GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17", NULL };
	static dlsym_function *_Atomic real;
	for (const char *const *version = versions; !real && *version; version++)
		real = dlvsym(RTLD_NEXT, "dlsym", *version);
	return real;
}

void *driver_symbol(const char *name, bool load)
{
	/* Never closed, so that the addresses which callers keep stay good. */
	static void *_Atomic driver;
	if (!driver)
		driver = dlopen("libcuda.so.1", RTLD_LAZY | (load ? 0 : RTLD_NOLOAD));
	return driver ? real_dlsym()(driver, name) : NULL;
}
