/* The table of entry points and the packet accessors of a notification point. It takes the place of
 * header.c's. */
#include <doca_pcc_np_dev.h>

#include "runtime.h"

#pragma weak doca_pcc_dev_user_port_info_changed
#pragma weak doca_pcc_dev_user_mailbox_handle

FORCE_INLINE struct pcclab_probe* probe_of(const struct doca_pcc_np_dev_request_packet* in) {
    return (struct pcclab_probe*)in;
}

FORCE_INLINE uint8_t* packet_of(const struct doca_pcc_np_dev_request_packet* in) {
    return (uint8_t*)(probe_of(in) + 1);
}

uint8_t* doca_pcc_np_dev_get_raw_packet(const struct doca_pcc_np_dev_request_packet* in) {
    return packet_of(in) + PCCLAB_PROBE_L2_OFFSET;
}

uint8_t* doca_pcc_np_dev_get_l4_header(const struct doca_pcc_np_dev_request_packet* in) {
    return packet_of(in) + PCCLAB_PROBE_L4_OFFSET;
}

uint8_t* doca_pcc_np_dev_get_payload(const struct doca_pcc_np_dev_request_packet* in) {
    return packet_of(in) + PCCLAB_PROBE_PAYLOAD_OFFSET;
}

size_t doca_pcc_np_dev_get_raw_packet_size(const struct doca_pcc_np_dev_request_packet* in) {
    return probe_of(in)->size - PCCLAB_PROBE_L2_OFFSET;
}

size_t doca_pcc_np_dev_get_l4_size(const struct doca_pcc_np_dev_request_packet* in) {
    return probe_of(in)->size - PCCLAB_PROBE_L4_OFFSET;
}

size_t doca_pcc_np_dev_get_payload_size(const struct doca_pcc_np_dev_request_packet* in) {
    return probe_of(in)->size - PCCLAB_PROBE_PAYLOAD_OFFSET;
}

uint8_t doca_pcc_np_dev_get_l3_ttl(const struct doca_pcc_np_dev_request_packet* in) {
    return packet_of(in)[PCCLAB_PROBE_TTL_OFFSET];
}

uint8_t doca_pcc_np_dev_get_port_num(const struct doca_pcc_np_dev_request_packet* in) {
    return (uint8_t)probe_of(in)->port;
}

uint32_t doca_pcc_np_dev_get_t2_ns(const struct doca_pcc_np_dev_request_packet* in) {
    return probe_of(in)->arrival_ns & ((1U << 30) - 1);
}

size_t doca_pcc_np_dev_get_max_response_size(struct doca_pcc_np_dev_response_packet* out) {
    return sizeof probe_of(out->in)->answer;
}

static doca_pcc_dev_error_t pcclab_answer(struct pcclab_probe* probe) {
    struct doca_pcc_np_dev_response_packet out = {12, probe->answer,
                                                  (struct doca_pcc_np_dev_request_packet*)probe};
    const doca_pcc_dev_error_t status = doca_pcc_dev_np_user_packet_handler(out.in, &out);
    probe->answer_size = (uint32_t)out.size;
    return status;
}

/* A notification point has no init and no parameters. */
static void pcclab_nothing(void) {}

__attribute__((used, section(".pcclab.header"))) const struct pcclab_header pcclab_header = {
    .magic = PCCLAB_ABI_NP_MAGIC,
    .version = PCCLAB_ABI_VERSION,
    .init = (uint64_t)pcclab_nothing,
    .algo = (uint64_t)pcclab_answer,
    .set_algo_params = (uint64_t)pcclab_nothing,
    .port_info_changed = (uint64_t)doca_pcc_dev_user_port_info_changed,
    .mailbox_handle = (uint64_t)doca_pcc_dev_user_mailbox_handle,
    .device = (uint64_t)&pcclab_device,
};
