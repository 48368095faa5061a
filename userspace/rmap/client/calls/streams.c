// SPDX-License-Identifier: MIT
/*
 * stdio hands a large buffer straight to the kernel, by calls that nothing can stand in front of.
 */
#undef _FORTIFY_SOURCE
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "rmap/client/calls/bounce.h"
#include "rmap/client/core/next.h"

#undef fread_unlocked
#undef fwrite_unlocked

#define EACH(of)                                                                                 \
	of(fread) of(fread_unlocked) of(fwrite) of(fwrite_unlocked) of(fputs) of(fputs_unlocked) \
		of(puts) of(setvbuf) of(setbuffer)
STAND_IN_FRONT_OF(EACH)

static ssize_t move_in(void *stream, char *piece, size_t bytes, size_t done)
{
	(void)done;
	return NEXT(fread_unlocked)(piece, 1, bytes, stream);
}

static ssize_t move_out(void *stream, char *piece, size_t bytes, size_t done)
{
	(void)done;
	return NEXT(fwrite_unlocked)(piece, 1, bytes, stream);
}

static size_t move_items(bool is_output, const void *items, size_t size, size_t count, FILE *stream)
{
	struct bounce job = { is_output, .move = is_output ? move_out : move_in, stream };
	size_t bytes = size * count;
	ssize_t moved;

	job.is_whole = is_output && bytes > BOUNCE_BYTES &&
		       (bounce_affords(bytes) || is_appended_to(stream->_fileno));
	moved = bounce(&job, &(struct iovec){ (void *)items, bytes }, 1);
	return moved < 0 ? 0 : moved / size;
}

static void unlock(void *stream)
{
	funlockfile(stream);
}

/* With @end after the items, unless it is 0. */
static size_t move_locked(bool is_output, const void *items, size_t size, size_t count, char end,
			  FILE *stream)
{
	volatile size_t moved;

	flockfile(stream);
	pthread_cleanup_push(unlock, stream);
	moved = move_items(is_output, items, size, count, stream);
	if (end && putc_unlocked(end, stream) == EOF)
		moved = 0;
	pthread_cleanup_pop(1);
	return moved;
}

size_t fread(void *items, size_t size, size_t count, FILE *stream)
{
	return needs_bounce(items, size * count) ? move_locked(false, items, size, count, 0, stream)
						 : NEXT(fread)(items, size, count, stream);
}

size_t fread_unlocked(void *items, size_t size, size_t count, FILE *stream)
{
	return needs_bounce(items, size * count) ? move_items(false, items, size, count, stream)
						 : NEXT(fread_unlocked)(items, size, count, stream);
}

size_t fwrite(const void *items, size_t size, size_t count, FILE *stream)
{
	return needs_bounce(items, size * count) ? move_locked(true, items, size, count, 0, stream)
						 : NEXT(fwrite)(items, size, count, stream);
}

size_t fwrite_unlocked(const void *items, size_t size, size_t count, FILE *stream)
{
	return needs_bounce(items, size * count)
		       ? move_items(true, items, size, count, stream)
		       : NEXT(fwrite_unlocked)(items, size, count, stream);
}

static bool text_needs_bounce(const char *text)
{
	return needs_bounce(text, 1) && *text;
}

int fputs(const char *text, FILE *stream)
{
	if (!text_needs_bounce(text))
		return NEXT(fputs)(text, stream);
	return move_locked(true, text, strlen(text), 1, 0, stream) ? 1 : EOF;
}

int fputs_unlocked(const char *text, FILE *stream)
{
	if (!text_needs_bounce(text))
		return NEXT(fputs_unlocked)(text, stream);
	return move_items(true, text, strlen(text), 1, stream) ? 1 : EOF;
}

int puts(const char *text)
{
	if (!text_needs_bounce(text))
		return NEXT(puts)(text);
	return move_locked(true, text, strlen(text), 1, '\n', stdout) ? 1 : EOF;
}

/* A stream is free to ignore the buffer that it is offered. */
int setvbuf(FILE *stream, char *buffer, int mode, size_t bytes)
{
	return NEXT(setvbuf)(stream, needs_bounce(buffer, 1) ? NULL : buffer, mode, bytes);
}

void setbuffer(FILE *stream, char *buffer, size_t bytes)
{
	if (needs_bounce(buffer, 1))
		NEXT(setvbuf)(stream, NULL, _IOFBF, bytes);
	else
		NEXT(setbuffer)(stream, buffer, bytes);
}

void setbuf(FILE *stream, char *buffer)
{
	setbuffer(stream, buffer, BUFSIZ);
}

static size_t fitting_items(size_t size, size_t count, size_t room)
{
	return fitting(count, size ? room / size : SIZE_MAX);
}

size_t __fread_chk(void *items, size_t room, size_t size, size_t count, FILE *stream)
{
	return fread(items, size, fitting_items(size, count, room), stream);
}

size_t __fread_unlocked_chk(void *items, size_t room, size_t size, size_t count, FILE *stream)
{
	return fread_unlocked(items, size, fitting_items(size, count, room), stream);
}
