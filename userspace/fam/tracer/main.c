// SPDX-License-Identifier: GPL-2.0-only
/* A Valgrind tool that sends one process's data accesses down a pipe, as records for the model. */
#define VGA_amd64 1
#define VGO_linux 1
#define VGP_amd64_linux 1
#include "pub_tool_basics.h"

#include "pub_tool_libcbase.h"
#include "pub_tool_libcfile.h"
#include "pub_tool_libcprint.h"
#include "pub_tool_libcproc.h"
#include "pub_tool_machine.h"
#include "pub_tool_options.h"
#include "pub_tool_tooliface.h"
#include "pub_tool_vkiscnums.h"

#include "fam/record.h"

#define RECORDS 8192

/* The core's: moves a descriptor to where the program cannot close it. */
extern Int VG_(safe_fd)(Int fd);

static Long given_fd = -1, given_inode, given_pid;
/* -1 in a process that is not traced. */
static Int output = -1;
static ULong records[RECORDS + 1], instructions;
static Int count;
static ThreadId running = 1;

static void flush(void)
{
	const HChar *rest = (const HChar *)records;
	Int left;

	records[count++] = NUMBER_RECORD(RECORD_INSTRUCTIONS, instructions);
	left = count * (Int)sizeof(*records);
	instructions = count = 0;
	while (left > 0 && output >= 0) {
		Int written = VG_(write)(output, rest, left);

		if (written < 0 && written != -VKI_EINTR)
			output = -1;
		if (written > 0) {
			rest += written;
			left -= written;
		}
	}
}

static void put(ULong record)
{
	records[count++] = record;
	if (count == RECORDS)
		flush();
}

static void on_access(ULong address, ULong size_and_kind)
{
	put(address << RECORD_ADDRESS_SHIFT | size_and_kind);
}

/* @guard may be NULL. */
static void add_access(IRSB *block, enum record_kind kind, IRExpr *address, Int size, IRExpr *guard)
{
	IRExpr *rest = mkIRExpr_HWord(ACCESS_RECORD(kind, 0, VG_MIN(size, RECORD_SIZE_MAX)));
	IRDirty *call = unsafeIRDirty_0_N(0, "on_access", VG_(fnptr_to_fnentry)(on_access),
					  mkIRExprVec_2(address, rest));

	if (guard)
		call->guard = guard;
	addStmtToIRSB(block, IRStmt_Dirty(call));
}

static void add_instructions(IRSB *block, ULong more)
{
	IRTemp before = newIRTemp(block->tyenv, Ity_I64), after = newIRTemp(block->tyenv, Ity_I64);
	IRExpr *where = mkIRExpr_HWord((HWord)&instructions);

	addStmtToIRSB(block, IRStmt_WrTmp(before, IRExpr_Load(Iend_LE, Ity_I64, where)));
	addStmtToIRSB(block, IRStmt_WrTmp(after, IRExpr_Binop(Iop_Add64, IRExpr_RdTmp(before),
							      mkIRExpr_HWord(more))));
	addStmtToIRSB(block, IRStmt_Store(Iend_LE, where, IRExpr_RdTmp(after)));
}

static Int size_of(const IRSB *block, const IRExpr *value)
{
	return sizeofIRType(typeOfIRExpr(block->tyenv, value));
}

static void add_accesses_of(IRSB *block, const IRStmt *statement)
{
	if (statement->tag == Ist_WrTmp && statement->Ist.WrTmp.data->tag == Iex_Load) {
		const IRExpr *load = statement->Ist.WrTmp.data;

		add_access(block, RECORD_READ, load->Iex.Load.addr, size_of(block, load), NULL);
	} else if (statement->tag == Ist_Store) {
		add_access(block, RECORD_WRITE, statement->Ist.Store.addr,
			   size_of(block, statement->Ist.Store.data), NULL);
	} else if (statement->tag == Ist_LoadG) {
		const IRLoadG *load = statement->Ist.LoadG.details;
		IRType widened, loaded;

		typeOfIRLoadGOp(load->cvt, &widened, &loaded);
		add_access(block, RECORD_READ, load->addr, sizeofIRType(loaded), load->guard);
	} else if (statement->tag == Ist_StoreG) {
		const IRStoreG *store = statement->Ist.StoreG.details;

		add_access(block, RECORD_WRITE, store->addr, size_of(block, store->data),
			   store->guard);
	} else if (statement->tag == Ist_CAS) {
		const IRCAS *swap = statement->Ist.CAS.details;
		Int size = size_of(block, swap->dataLo) * (swap->dataHi ? 2 : 1);

		add_access(block, RECORD_READ, swap->addr, size, NULL);
		add_access(block, RECORD_WRITE, swap->addr, size, NULL);
	} else if (statement->tag == Ist_Dirty) {
		const IRDirty *call = statement->Ist.Dirty.details;

		if (call->mFx == Ifx_Read || call->mFx == Ifx_Modify)
			add_access(block, RECORD_READ, call->mAddr, call->mSize, call->guard);
		if (call->mFx == Ifx_Write || call->mFx == Ifx_Modify)
			add_access(block, RECORD_WRITE, call->mAddr, call->mSize, call->guard);
	}
}

#define UNUSED __attribute__((unused))

static IRSB *instrument(UNUSED VgCallbackClosure *closure, IRSB *plain,
			UNUSED const VexGuestLayout *layout, UNUSED const VexGuestExtents *extents,
			UNUSED const VexArchInfo *host, UNUSED IRType guest_word,
			UNUSED IRType host_word)
{
	ULong uncounted = 0;
	Bool has_begun = False;
	IRSB *block;

	if (output < 0)
		return plain;
	block = deepCopyIRSBExceptStmts(plain);
	for (Int i = 0; i < plain->stmts_used; i++) {
		IRStmt *statement = plain->stmts[i];

		/* What comes before the first instruction is Valgrind's own. */
		has_begun |= statement->tag == Ist_IMark;
		uncounted += statement->tag == Ist_IMark;
		if (statement->tag == Ist_Exit && uncounted) {
			add_instructions(block, uncounted);
			uncounted = 0;
		}
		if (has_begun)
			add_accesses_of(block, statement);
		addStmtToIRSB(block, statement);
	}
	if (uncounted)
		add_instructions(block, uncounted);
	return block;
}

static void on_thread(ThreadId thread, UNUSED ULong blocks_done)
{
	if (thread != running)
		put(EVENT_RECORD(EVENT_THREAD, thread - 1));
	running = thread;
}

static void in_parent(UNUSED ThreadId thread)
{
	put(EVENT_RECORD(EVENT_FORK, 0));
}

static void in_child(UNUSED ThreadId thread)
{
	if (output >= 0)
		VG_(close)(output);
	output = -1;
}

static void before_call(UNUSED ThreadId thread, UInt number, UNUSED UWord *words, UNUSED UInt many)
{
	if (number == __NR_execve || number == __NR_execveat)
		flush();
}

static void after_call(UNUSED ThreadId thread, UNUSED UInt number, UNUSED UWord *words,
		       UNUSED UInt many, UNUSED SysRes result)
{
}

/* After an exec the descriptor is looked at afresh, since the program may have used it again. */
static void start(void)
{
	struct vg_stat status;

	if (VG_(getpid)() != given_pid || VG_(fstat)(given_fd, &status) ||
	    !VKI_S_ISFIFO(status.mode) || status.ino != (ULong)given_inode)
		return;
	output = VG_(safe_fd)(sr_Res(VG_(dup)(given_fd)));
	put(EVENT_RECORD(EVENT_START, 0));
	put(EVENT_RECORD(EVENT_THREAD, 0));
	flush();
}

static void finish(UNUSED Int exit_status)
{
	put(EVENT_RECORD(EVENT_END, 0));
	flush();
}

static Bool take_option(const HChar *option)
{
	return VG_INT_CLO(option, "--trace-fd", given_fd) ||
	       VG_INT_CLO(option, "--trace-inode", given_inode) ||
	       VG_INT_CLO(option, "--trace-pid", given_pid);
}

static void print_usage(void)
{
	VG_(printf)("    (only for 'tieremu fam -- CMD')\n");
}

static void describe(void)
{
	VG_(details_name)("tieremu's tracer");
	VG_(details_description)("data accesses for 'tieremu fam'");
	VG_(details_copyright_author)("Part of tieremu, under the GNU GPL, version 2.");
	VG_(details_bug_reports_to)("tieremu's maintainers");
	VG_(basic_tool_funcs)(start, instrument, finish);
	VG_(needs_command_line_options)(take_option, print_usage, print_usage);
	VG_(needs_syscall_wrapper)(before_call, after_call);
	VG_(track_start_client_code)(on_thread);
	VG_(atfork)(NULL, in_parent, in_child);
}

VG_DETERMINE_INTERFACE_VERSION(describe)
