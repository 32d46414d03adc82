/* collect.h: how the readers hand in their results, within the limits of one submission. */
#pragma once

#include "intake/intake.h"

#define note(intake, line, ...) remarks_add(&(intake)->remarks, REMARK_NOTE, line, __VA_ARGS__)
#define warning(intake, line, ...)                                                                 \
	remarks_add(&(intake)->remarks, REMARK_WARNING, line, __VA_ARGS__)
#define problem(intake, line, ...)                                                                 \
	remarks_add(&(intake)->remarks, REMARK_PROBLEM, line, __VA_ARGS__)

/* Takes the spec over, after giving it the sweep's parameters, -n and --log, and checking it. */
void collect_job(struct intake *intake, struct spec *spec);

/* The same in two steps, for a reader that needs the job's name in between. */
void collect_name(const struct intake *intake, struct spec *spec);
void collect_named_job(struct intake *intake, struct spec *spec);

/* Takes the text over. Returns the passage's number. */
int64_t collect_passage(struct intake *intake, int64_t parent, char *text);

/* These count towards the limits: some text, and a job with that much text. */
void collect_bytes(struct intake *intake, size_t bytes, int line);
void collect_count(struct intake *intake, size_t bytes, int line);

/* Refuses the submission for having too many jobs. */
void collect_overflow(struct intake *intake, int line);

/* Whether reading on would be of no use. */
bool collect_is_over(const struct intake *intake);

/*
 * Moves intake->point to the sweep's point of that index, and returns whether there is one to read.
 * Without a sweep there is a single, empty one.
 */
bool collect_point(struct intake *intake, size_t index);

/* Returns the line that first had this key; or 0, if it is this one. */
int collect_sighting(struct intake *intake, const char *kind, const char *key, int line);
