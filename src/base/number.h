/* number.h: small helpers for integers. */
#pragma once

#include <stdint.h>
#include <sys/param.h> /* MIN, MAX */

/* A figure that nobody knows, which must never pass for zero. */
#define UNKNOWN (-1)

/* Negative, zero or positive, as qsort wants. */
static inline int compare_numbers(int64_t a, int64_t b)
{
	return (a > b) - (a < b);
}
