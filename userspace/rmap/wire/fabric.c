// SPDX-License-Identifier: MIT
#include "rmap/wire/fabric.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include "base/error.h"
#include "base/files.h"

#define BUFFER_BYTES (LANES * sizeof(struct lane_buffer))
#define SHM_FILE "rmap-%d-"

/*
 * Loaded at the first use. Debian's brings in libraries that take 0.2 s to start, which each
 * process under rmap-run would otherwise pay. The rest of its interface is inline.
 */
static struct {
	/* Set last. */
	_Atomic(typeof(fi_getinfo) *) getinfo;
	typeof(fi_dupinfo) *dupinfo;
	typeof(fi_freeinfo) *freeinfo;
	typeof(fi_fabric) *fabric;
	typeof(fi_strerror) *strerror;
} fi;

static void save_handlers(struct sigaction saved[NSIG])
{
	for (int signal = 1; signal < SIGSYS; signal++)
		sigaction(signal, NULL, &saved[signal]);
}

/* Not dladdr(), which takes the loader's lock. */
static int is_providers_code(struct dl_phdr_info *library, size_t size, void *address)
{
	const char *name = library->dlpi_name;

	(void)size;
	if (!strstr(name, "/libfabric") && !strstr(name, "/libpsm") &&
	    !strstr(name, "/libinfinipath"))
		return false;
	for (int i = 0; i < library->dlpi_phnum; i++)
		if ((uintptr_t)address - library->dlpi_addr - library->dlpi_phdr[i].p_vaddr <
		    library->dlpi_phdr[i].p_memsz)
			return true;
	return false;
}

/* The shm and psm providers catch SIGINT, SIGSEGV and more, and then end the program their way. */
static void restore_handlers(const struct sigaction saved[NSIG])
{
	struct sigaction now;

	for (int signal = 1; signal < SIGSYS; signal++)
		if (!sigaction(signal, NULL, &now) && now.sa_handler != saved[signal].sa_handler &&
		    dl_iterate_phdr(is_providers_code, (void *)now.sa_handler))
			sigaction(signal, &saved[signal], NULL);
}

/* The first look-up loads the providers. This one asks for a version that there is not. */
static void load_providers(void *library)
{
	typeof(fi_getinfo) *getinfo = dlsym(library, "fi_getinfo");
	struct fi_info *none = NULL;

	getinfo(UINT32_MAX, NULL, NULL, 0, NULL, &none);
}

int fabric_load(void)
{
	struct sigaction saved[NSIG];
	void *library;

	if (fi.getinfo)
		return 0;
	save_handlers(saved);
	library = dlopen("libfabric.so.1", RTLD_NOW);
	if (library)
		load_providers(library);
	restore_handlers(saved);
	errno = ELIBACC;
	if (!library)
		return fail("%s; install libfabric, or load its module", dlerror());
	fi.dupinfo = dlsym(library, "fi_dupinfo");
	fi.freeinfo = dlsym(library, "fi_freeinfo");
	fi.fabric = dlsym(library, "fi_fabric");
	fi.strerror = dlsym(library, "fi_strerror");
	fi.getinfo = dlsym(library, "fi_getinfo");
	return 0;
}

const char *fabric_error(int error)
{
	return fi.strerror(abs(error));
}

static int look_up(struct fabric *fabric, const char *provider, const char *source)
{
	struct fi_info *wish = fi.dupinfo(NULL);
	int error;

	if (!wish)
		return -FI_ENOMEM;
	wish->caps = FI_MSG | FI_TAGGED;
	wish->mode = FI_CONTEXT | FI_CONTEXT2;
	wish->ep_attr->type = FI_EP_RDM;
	wish->fabric_attr->prov_name = strdup(provider);
	wish->domain_attr->threading = FI_THREAD_DOMAIN;
	wish->domain_attr->data_progress = FI_PROGRESS_MANUAL;
	wish->domain_attr->resource_mgmt = FI_RM_ENABLED;
	wish->domain_attr->mr_mode =
		FI_MR_LOCAL | FI_MR_ENDPOINT | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_VIRT_ADDR;
	fi.freeinfo(fabric->info);
	fabric->info = NULL;
	error = fi.getinfo(FI_VERSION(1, 11), source, NULL, source ? FI_SOURCE : 0, wish,
			   &fabric->info);
	fi.freeinfo(wish);
	return error;
}

static bool is_shm(const struct fabric *fabric)
{
	return strcmp(fabric->info->fabric_attr->prov_name, "shm") == 0;
}

static int find_provider(struct fabric *fabric, const char *provider, const char *host)
{
	uint32_t format;
	int error;

	/*
	 * libfabric 1.16 and 1.17 have two for TCP. "net" became "tcp" in 1.18; the older one needs
	 * the rxm layer, whose buffers take 100 MiB.
	 */
	if (strcmp(provider, "tcp") == 0 && !look_up(fabric, "net", NULL))
		provider = "net";
	error = look_up(fabric, provider, NULL);
	format = error ? FI_FORMAT_UNSPEC : fabric->info->addr_format;
	if (format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6)
		/* A host's name mostly leads to its Ethernet, where verbs has no device. */
		return look_up(fabric, provider, host) ? look_up(fabric, provider, NULL) : 0;
	if (!error && is_shm(fabric))
		return look_up(fabric, provider,
			       path(SHM_FILE "%016lx", getpid(), random_word()).s);
	return error;
}

static int open_endpoint(struct fabric *fabric)
{
	struct fi_cq_attr queue = { .format = FI_CQ_FORMAT_MSG, .size = 4 * LANES };
	struct fi_av_attr peers = { .type = FI_AV_UNSPEC };
	struct fi_info *info = fabric->info;

	/* Providers size their own buffers by these, and the default takes many MiB. */
	info->tx_attr->size = info->rx_attr->size = 4 * LANES;
	return fi.fabric(info->fabric_attr, &fabric->fabric, NULL)
		?: fi_domain(fabric->fabric, info, &fabric->domain, NULL)
		?: fi_av_open(fabric->domain, &peers, &fabric->peers, NULL)
		?: fi_cq_open(fabric->domain, &queue, &fabric->queue, NULL)
		?: fi_endpoint(fabric->domain, info, &fabric->endpoint, NULL)
		?: fi_ep_bind(fabric->endpoint, &fabric->peers->fid, 0)
		?: fi_ep_bind(fabric->endpoint, &fabric->queue->fid, FI_TRANSMIT | FI_RECV)
		?: fi_enable(fabric->endpoint);
}

static int make_buffers(struct fabric *fabric)
{
	void *buffers = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int error;

	if (buffers == MAP_FAILED)
		return -FI_ENOMEM;
	fabric->buffers = buffers;
	/* A copy on write would leave a network card with the old page. */
	madvise(buffers, BUFFER_BYTES, MADV_DONTFORK);
	error = fi_mr_reg(fabric->domain, buffers, BUFFER_BYTES, FI_SEND | FI_RECV, 0, 0, 0,
			  &fabric->memory, NULL);
	if (!error && fabric->info->domain_attr->mr_mode & FI_MR_ENDPOINT)
		error = fi_mr_bind(fabric->memory, &fabric->endpoint->fid, 0)
				?: fi_mr_enable(fabric->memory);
	if (!error)
		fabric->descriptor = fi_mr_desc(fabric->memory);
	return error;
}

/* Empty unless the provider is shm. */
static struct path shm_file(const struct fabric *fabric)
{
	struct message own = { 0 };
	const char *name;

	if (is_shm(fabric) && !fabric_put_address(fabric, &own) && (name = strrchr(own.text, '/')))
		return path("/dev/shm%s", name);
	return (struct path){ "" };
}

/* shm pads its file with 8 MiB of zeros, and writes them. No peer has the file yet. */
static void release_padding(const struct fabric *fabric)
{
	int fd = open(shm_file(fabric).s, O_RDWR | O_CLOEXEC);
	off_t end = lseek(fd, 0, SEEK_END), start = end;
	char page[PAGE_BYTES];

	if (fd < 0)
		return;
	while (pread(fd, page, sizeof(page), start - sizeof(page)) == sizeof(page) && !page[0] &&
	       !memcmp(page, page + 1, sizeof(page) - 1))
		start -= sizeof(page);
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, start, end - start);
	close(fd);
}

int fabric_open(struct fabric *fabric, const char *provider, const char *host)
{
	struct sigaction saved[NSIG];
	int error;

	*fabric = (struct fabric){ 0 };
	if (fabric_load())
		return -1;
	save_handlers(saved);
	error = find_provider(fabric, provider, host)
			?: open_endpoint(fabric) ?: make_buffers(fabric);
	restore_handlers(saved);
	errno = ENODEV;
	if (error)
		return fail(
			"libfabric's provider '%s' does not start at %s: %s; choose one that 'fi_info -t FI_EP_RDM' lists",
			provider, host ?: "any address", fabric_error(error));
	release_padding(fabric);
	return 0;
}

#define CLOSE(object) ((object) ? fi_close(&(object)->fid) : 0)

void fabric_close(struct fabric *fabric)
{
	CLOSE(fabric->endpoint);
	CLOSE(fabric->memory);
	CLOSE(fabric->queue);
	CLOSE(fabric->peers);
	CLOSE(fabric->domain);
	CLOSE(fabric->fabric);
	if (fabric->info)
		fi.freeinfo(fabric->info);
	if (fabric->buffers)
		munmap(fabric->buffers, BUFFER_BYTES);
	*fabric = (struct fabric){ 0 };
}

int fabric_put_address(const struct fabric *fabric, struct message *message)
{
	size_t length = WIRE_TEXT_MAX;
	int error = fi_getname(&fabric->endpoint->fid, message->text, &length);

	message->length = error ? 0 : length;
	return error ? fail("the endpoint has no address: %s", fabric_error(error)) : 0;
}

int fabric_add_peer(struct fabric *fabric, const struct message *message, fi_addr_t *peer)
{
	errno = EPROTO;
	if (fi_av_insert(fabric->peers, message->text, 1, peer, 0, NULL) != 1)
		return fail("libfabric cannot use the other end's address; use one provider");
	return 0;
}

void fabric_unlink_of(pid_t pid)
{
	glob_t found OWNED_GLOB = { 0 };

	glob(path("/dev/shm/" SHM_FILE "*", pid).s, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		unlink(found.gl_pathv[i]);
}

void fabric_unlink(const struct fabric *fabric)
{
	unlink(shm_file(fabric).s);
}

static int begin(struct operation *operation, ssize_t error)
{
	operation->under_way = !error;
	return error;
}

int fabric_send_request(struct fabric *fabric, fi_addr_t peer, int lane, size_t size,
			struct operation *send)
{
	return begin(send, fi_send(fabric->endpoint, &fabric->buffers[lane].request, size,
				   fabric->descriptor, peer, send));
}

int fabric_await_request(struct fabric *fabric, int lane, struct operation *receive)
{
	return begin(receive, fi_recv(fabric->endpoint, &fabric->buffers[lane].request,
				      sizeof(struct request) + PIECE_BYTES, fabric->descriptor,
				      FI_ADDR_UNSPEC, receive));
}

/* Some providers keep the top bits of a tag for themselves. */
static uint64_t tag_of(const struct lane_buffer *buffer)
{
	return buffer->request.tag >> 16;
}

int fabric_send_reply(struct fabric *fabric, fi_addr_t peer, int lane, size_t size,
		      struct operation *send)
{
	struct lane_buffer *buffer = &fabric->buffers[lane];

	return begin(send, fi_tsend(fabric->endpoint, buffer->data, size, fabric->descriptor, peer,
				    tag_of(buffer), send));
}

int fabric_await_reply(struct fabric *fabric, int lane, struct operation *receive)
{
	struct lane_buffer *buffer = &fabric->buffers[lane];
	bool has_data = buffer->request.kind == REQUEST_GET;

	return begin(receive,
		     fi_trecv(fabric->endpoint, has_data ? buffer->data : buffer->gap,
			      has_data ? buffer->request.bytes : REFUSAL_BYTES, fabric->descriptor,
			      FI_ADDR_UNSPEC, tag_of(buffer), 0, receive));
}

static void end(struct operation *operation, int error, size_t bytes)
{
	if (!operation)
		return;
	operation->under_way = false;
	operation->error = error;
	operation->bytes = bytes;
}

bool fabric_progress(struct fabric *fabric)
{
	struct fi_cq_msg_entry ended[2 * LANES];
	ssize_t count = fi_cq_read(fabric->queue, ended, 2 * LANES);
	struct fi_cq_err_entry failed = { 0 };

	for (ssize_t i = 0; i < count; i++)
		end(ended[i].op_context, 0, ended[i].len);
	if (count != -FI_EAVAIL || fi_cq_readerr(fabric->queue, &failed, 0) != 1)
		return count > 0;
	end(failed.op_context, failed.err ?: FI_EOTHER, failed.len);
	return true;
}
