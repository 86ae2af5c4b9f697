// What a requester does so that a span of time can be skipped.
#include "nic/roce/requester.hpp"

namespace pcclab::fabric {

void Requester::suspend(QpIndex index) {
    Qp& qp = qps_[index];
    if (qp.gate == Gate::open) qp.gate = Gate::suspended;
    limit_packets_out(qp);
}

void Requester::resume(Time now, QpIndex index) {
    Qp& qp = qps_[index];
    if (qp.gate == Gate::suspended) qp.gate = Gate::open;
    limit_packets_out(qp);
    schedule(now, index);
}

void Requester::set_clock_back(Time span) {
    clock_.offset -= span;
    clock_loss_ += span;
}

}  // namespace pcclab::fabric
