#include "daemon/spool.h"

#include "base/fs.h"
#include "model/places.h"

#include <fcntl.h>
#include <unistd.h>

#define MOST_HELD (1 << 20)
#define LARGEST_SPOOL (INT64_C(1) << 30)

static bool flush(struct spool *spool, struct error *err)
{
	if (!spool->spilt) {
		cleanup_free char *path = places_state_file("spool.XXXXXX");
		spool->fd = mkostemp(path, O_CLOEXEC);
		spool->spilt = spool->fd >= 0 && unlink(path) == 0;
	}
	if (!spool->spilt || !fd_write_all(spool->fd, spool->held.data, spool->held.length))
		return failure_errno(err, "cannot write in %s", places()->state);
	buffer_free(&spool->held);
	return true;
}

bool spool_add(struct spool *spool, const struct message *message, struct error *err)
{
	if ((spool->size += message->length) > LARGEST_SPOOL)
		return refuse(err, "the submission is too large; split it");
	wire_add_message(&spool->held, message);
	return spool->held.length < MOST_HELD || flush(spool, err);
}

bool spool_rewind(struct spool *spool, struct error *err)
{
	inbox_free(&spool->read_back);
	if (!spool->spilt) {
		buffer_add_bytes(&spool->read_back.bytes, spool->held.data, spool->held.length);
		return true;
	}
	return flush(spool, err) &&
	       (lseek(spool->fd, 0, SEEK_SET) == 0 || failure_errno(err, "cannot read the spool"));
}

bool spool_next(struct spool *spool, struct message *message)
{
	while (!inbox_take(&spool->read_back, message))
		if (!spool->spilt || inbox_fill(&spool->read_back, spool->fd) <= 0)
			return false;
	return true;
}

void spool_free(struct spool *spool)
{
	if (spool->spilt)
		close(spool->fd);
	buffer_free(&spool->held);
	inbox_free(&spool->read_back);
	*spool = (struct spool){ 0 };
}
