/* Jobs from exact arguments, and from the text of -c. */
#include "base/fs.h"
#include "base/text.h"
#include "intake/collect.h"
#include "intake/program.h"
#include "intake/role.h"
#include "intake/survey.h"
#include "intake/template.h"

#include <string.h>

static const char *hint_for(const struct strings *argv)
{
	const char *word = argv->items[0];
	if (strpbrk(word, " |;&>") || word_assigns(word) ||
	    word_among(word, "cd source export conda module for"))
		return "; that is shell text, so quote all of it after -c";
	return fs_exists(word) ? "; put ./ or its interpreter, such as python, before it" : "";
}

/* `env CUDA_VISIBLE_DEVICES=2 python` would override the queue's choice. */
static void take_devices(struct intake *intake, struct strings *argv, struct devices *devices)
{
	for (size_t at = program_index(argv); at-- > 1;) {
		char **word = &argv->items[at];
		if (!text_starts(*word, DEVICES_VARIABLE "="))
			continue;
		devices_read(intake, strchr(*word, '=') + 1, 0, devices);
		free(*word);
		vector_remove(argv, word);
	}
}

static void add_args_job(struct intake *intake, struct scope *scope, const struct strings *argv)
{
	CLEANUP(needs_free) struct needs needs = { 0 };
	struct spec spec = spec_copy(&intake->options->spec);
	spec.form = FORM_ARGS;
	template_fill_args(intake, argv, &spec.argv);
	take_devices(intake, &spec.argv, &needs.devices);
	inspect_words(intake, &spec.argv, 0, &needs);
	inspect_program(intake, scope, &spec.argv, 0, hint_for(&spec.argv));
	spec.command = text_quote_all(&spec.argv);
	spec.fingerprint =
		(int64_t)hash_text(hash_text(HASH_START, intake->context->cwd), spec.command);
	needs_apply(intake, &needs, false, &spec);
	collect_job(intake, &spec);
}

bool intake_args(struct intake *intake, const struct strings *argv)
{
	cleanup_scope struct scope scope =
		scope_outermost(&intake->context->env, intake->context->cwd);
	template_check_args(intake, argv);
	for (size_t point = 0; collect_point(intake, point); point++)
		add_args_job(intake, &scope, argv);
	return !intake->remarks.problems;
}

static void add_shell_job(struct intake *intake, struct syntax *tree)
{
	const struct node *list = tree->nodes.items, *last = NULL;
	each_child (chain, list)
		last = chain;
	if (!last) {
		problem(intake, 0, "the text holds no command");
		return;
	}
	if (last->background && last == list + 1)
		warning(intake, 0,
		        "with & at the end, the job cannot tell whether its command failed; leave it out");

	roles_assign(tree);
	cleanup_scope struct scope scope =
		scope_outermost(&intake->context->env, intake->context->cwd);
	cleanup_survey struct survey survey = { intake,
		                                SURVEY_TEXT,
		                                { excerpt_of(tree, list + 1, last) } };
	survey.rewrite.excerpt.end_token += last->background;
	survey_run(&survey, &scope);
	struct spec spec = survey_to_spec(&survey, &(struct devices){ 0 });
	spec.fingerprint = (int64_t)hash_text(survey.digest, intake->context->cwd);
	collect_job(intake, &spec);
}

bool intake_shell(struct intake *intake, const char *text)
{
	cleanup_template struct template template = { 0 };
	cleanup_buffer struct buffer filled = { 0 };
	cleanup_syntax struct syntax tree = { 0 };
	template_read(intake, text, &template);
	for (size_t point = 0; collect_point(intake, point); point++) {
		struct error err;
		text = template_fill(intake, &template, &filled);
		if (syntax_read_all(&(struct cursor){ text, text, 1 }, &tree, &err))
			add_shell_job(intake, &tree);
		else
			problem(intake, 0, "%s", err.message);
	}
	return !intake->remarks.problems;
}
