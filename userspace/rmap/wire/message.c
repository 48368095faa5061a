// SPDX-License-Identifier: MIT
#include "rmap/wire/message.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

void message_set_text(struct message *message, const void *text, size_t length)
{
	message->length = MIN(length, WIRE_TEXT_MAX);
	memcpy(message->text, text, message->length);
	message->text[message->length] = '\0';
}

ssize_t message_parse(const void *data, size_t size, struct message *message)
{
	*message = (struct message){ 0 };
	memcpy(message, data, MIN(size, MESSAGE_HEAD_BYTES));
	if (size < offsetof(struct message, handle))
		return 0;
	if (message->magic != WIRE_MAGIC)
		return fail("what came is not in this version of rMap's protocol");
	if (message->kind < ASK_HELLO || message->kind > ANSWER_REFUSED)
		return fail("a message is of the unknown kind %u", message->kind);
	if (message->length > WIRE_TEXT_MAX)
		return fail("a message has %u bytes of text, and the limit is %d", message->length,
			    WIRE_TEXT_MAX);
	if (size < MESSAGE_HEAD_BYTES + message->length)
		return 0;
	memcpy(message->text, (const char *)data + MESSAGE_HEAD_BYTES, message->length);
	return MESSAGE_HEAD_BYTES + message->length;
}

int message_send(int socket, struct message *message)
{
	ssize_t size = MESSAGE_HEAD_BYTES + message->length;

	message->magic = WIRE_MAGIC;
	/* That is the cause, if only a part is sent. */
	errno = ETIMEDOUT;
	return TEMP_FAILURE_RETRY(send(socket, message, size, MSG_NOSIGNAL)) == size ? 0
										     : fail("%m");
}

bool request_is_sound(const struct request *request, size_t size)
{
	if (size < sizeof(*request) || request->kind < REQUEST_PING || request->kind > REQUEST_PUT)
		return false;
	return size == sizeof(*request) + (request->kind == REQUEST_PUT ? request->bytes : 0) &&
	       request->bytes <= PIECE_BYTES &&
	       (request->bytes | request->offset) % PAGE_BYTES == 0;
}

uint64_t random_word(void)
{
	uint64_t word = 0;

	TEMP_FAILURE_RETRY(getrandom(&word, sizeof(word), 0));
	return word;
}
