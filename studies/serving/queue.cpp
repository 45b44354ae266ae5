#include "studies/serving/queue.hpp"

#include <queue>

#include <fmt/core.h>

#include "base/interrupt.hpp"
#include "base/units.hpp"
#include "studies/serving/worker.hpp"

namespace warpline {
namespace {

/// A worker, and one of its ranks.
struct Address {
  std::size_t worker = 0;
  Count rank = 0;
};

struct Event {
  /// Simultaneous events run in this order, so that a step sees everything that arrives as it
  /// starts.
  enum class Kind : std::uint8_t {
    step_ends,
    client_ready,
    request_lands,
    cache_lands,
    step_begins
  };

  double time = 0;
  Kind kind = Kind::client_ready;
  RequestId id = 0;
  Address to;

  bool operator>(const Event& other) const {
    return std::tie(time, kind, id, to.worker) >
           std::tie(other.time, other.kind, other.id, other.to.worker);
  }
};

/// Throws an InputError for the first request that the pool could never run.
void check_requests(const WorkerPool& pool, const RequestTraffic& traffic, bool reads_prompts) {
  const RankRules& rules = pool.rules;
  for (const ClientRequest& request : traffic.requests) {
    const auto refuse = [&](const std::string& cause) {
      const std::string place =
          request.line > 0 ? fmt::format("{}, line {}: ", traffic.file, request.line) : "";
      throw InputError(fmt::format("{}a request of {} tokens in and {} out {}", place,
                                   request.input, request.output, cause),
                       request.line > 0 ? "requests" : "input_len");
    };
    const double bytes =
        rules.cache.bytes_of(request.input + (rules.prefill_only ? 1 : request.output));
    if (bytes > rules.cache.capacity) {
      refuse(fmt::format("needs {:.2f} GB of cache, and the weights leave a {}GPU {:.2f} GB for it",
                         bytes / kGiga, rules.prefill_only ? "prefill " : "",
                         std::max(0.0, rules.cache.capacity) / kGiga));
    }
    if (reads_prompts && !rules.scheduling.chunking && request.input > rules.scheduling.budget) {
      refuse(
          fmt::format("is over a step's budget of {} tokens, and this engine does not cut "
                      "prompts; raise {}chunk",
                      rules.scheduling.budget, rules.prefill_only ? "prefill_" : ""));
    }
  }
}

class Queue {
 public:
  Queue(const Server& server, const RequestTraffic& traffic) : server_(server), traffic_(traffic) {
    record_.requests.resize(traffic.requests.size());
    main_ = add_pool(server.pool, record_.pool);
    if (server.prefill) prefill_ = add_pool(*server.prefill, record_.prefill);
    is_called_.resize(workers_.size());
    front_ends_free_.resize(workers_.size());
    links_free_.resize(main_.workers * as_size(server.pool.ranks));
  }

  QueueRecord run(const std::function<void(Count, Count)>& progress) {
    constexpr Count kEventsBetweenPolls = 4096;
    call_client(0);
    for (Count events = 1; !events_.empty(); ++events) {
      const Event event = events_.top();
      events_.pop();
      now_ = event.time;
      handle(event);
      if (events % kEventsBetweenPolls != 0) continue;
      InterruptCheck::poll();
      if (progress) progress(ended_, std::ssize(traffic_.requests));
    }
    add_counts(main_, record_.pool);
    add_counts(prefill_, record_.prefill);
    return std::move(record_);
  }

 private:
  /// A pool's workers, with one for each batch that a pipeline has in flight.
  struct Pool {
    const WorkerPool* settings = nullptr;
    std::size_t first = 0;
    std::size_t workers = 0;
    std::size_t turn = 0;
  };

  Pool add_pool(const WorkerPool& pool, PoolRecord& record) {
    const std::size_t first = workers_.size();
    for (Count worker = 0; worker < pool.workers; ++worker) {
      const std::span stages(stages_free_.emplace_back(as_size(pool.stages)));
      for (Count batch = 0; batch < pool.stages; ++batch)
        workers_.emplace_back(pool, server_.host, traffic_, stages, record);
    }
    return {&pool, first, workers_.size() - first};
  }

  void add_counts(const Pool& pool, PoolRecord& record) const {
    for (const Worker& worker : std::span(workers_).subspan(pool.first, pool.workers)) {
      worker.for_each_rank([&](const Rank& rank) {
        RankCounts& all = record.counts;
        all.prompt_tokens += rank.counts().prompt_tokens;
        all.cached_tokens += rank.counts().cached_tokens;
        all.output_tokens += rank.counts().output_tokens;
        all.preemptions += rank.counts().preemptions;
        all.peak_bytes = std::max(all.peak_bytes, rank.counts().peak_bytes);
        record.leftover_bytes += rank.cache_bytes();
      });
    }
  }

  void handle(const Event& event) {
    using enum Event::Kind;
    if (event.kind == client_ready) return send_requests();
    if (event.kind == step_ends) return end_step(event.to.worker);
    if (event.kind == step_begins) return begin_step(event.to.worker);
    workers_[event.to.worker].deliver(event.to.rank, event.id,
                                      event.kind == cache_lands || server_.prefilled, now_);
    call_worker(event.to.worker);
  }

  /// Picks a rank round-robin if the engine does so, or else the least loaded. Ties go round-robin.
  Address choose_rank(Pool& pool) {
    const std::size_t ranks = pool.workers * as_size(pool.settings->ranks);
    const auto address = [&](std::size_t place) {
      return Address{pool.first + place % pool.workers,
                     static_cast<Count>(place % ranks / pool.workers)};
    };
    const auto load = [&](const Address& at) { return workers_[at.worker].load(at.rank); };
    Address best = address(pool.turn);
    for (std::size_t i = 1; i < ranks && !pool.settings->rules.scheduling.deals_in_turn; ++i) {
      if (const Address other = address(pool.turn + i); load(other) < load(best)) best = other;
    }
    ++pool.turn;
    workers_[best.worker].expect(best.rank);
    return best;
  }

  void call_client(double time) { events_.push({time, Event::Kind::client_ready}); }

  void call_worker(std::size_t worker) {
    if (workers_[worker].is_stepping() || is_called_[worker]) return;
    is_called_[worker] = true;
    events_.push({now_, Event::Kind::step_begins, 0, {worker}});
  }

  /// Sends every request whose time has come, while the client has room for more in flight.
  void send_requests() {
    while (!replies_.empty() && replies_.front() <= now_) replies_.pop_front();
    for (; next_ < traffic_.requests.size(); ++next_) {
      const Count in_flight = static_cast<Count>(next_) - ended_ + std::ssize(replies_);
      if (traffic_.most_in_flight > 0 && in_flight >= traffic_.most_in_flight) return;
      const ClientRequest& request = traffic_.requests[next_];
      if (request.arrival > now_) {
        if (std::exchange(awaited_, next_) != next_) call_client(request.arrival);
        return;
      }
      record_.requests[next_].sent = now_;
      Pool& pool = server_.prefill ? prefill_ : main_;
      const Address to = choose_rank(pool);
      // A pipeline's batches share one front end.
      double& free =
          front_ends_free_[to.worker - (to.worker - pool.first) % as_size(pool.settings->stages)];
      const double seconds =
          server_.host.arrival + server_.host.arrival_token * real(request.input);
      free = std::max(free, now_) + seconds;
      record_.front_end_seconds += seconds / real(pool.settings->workers);
      events_.push({free, Event::Kind::request_lands, next_, to});
    }
  }

  void begin_step(std::size_t index) {
    is_called_[index] = false;
    Worker& worker = workers_[index];
    const std::optional<double> end = worker.begin_step(now_);
    if (!end) return;
    events_.push({*end, Event::Kind::step_ends, 0, {index}});
    worker.for_each_rank([&](const Rank& rank) {
      for (const RequestId id : rank.events().received) deliver_first_token(id);
    });
  }

  void end_step(std::size_t index) {
    Worker& worker = workers_[index];
    worker.end_step(now_, record_.gaps);
    const bool hands_over = index >= main_.workers;
    worker.for_each_rank([&](const Rank& rank) {
      for (const RequestId id : rank.events().prompted)
        hands_over ? send_cache(id) : deliver_first_token(id);
      if (hands_over) return;
      for (const RequestId id : rank.events().ended) end_request(id);
    });
    call_worker(index);
  }

  /// KV cache transfers to one rank queue on its link, and overlap both workers' steps.
  void send_cache(RequestId id) {
    const Address to = choose_rank(main_);
    double& free = links_free_[to.worker * as_size(server_.pool.ranks) + as_size(to.rank)];
    free = std::max(free, now_) + server_.pool.timer->receive(traffic_.requests[id].input);
    events_.push({free, Event::Kind::cache_lands, id, to});
  }

  void deliver_first_token(RequestId id) {
    record_.requests[id].first_token = now_ + server_.host.reply;
  }

  void end_request(RequestId id) {
    const double end = record_.requests[id].end = now_ + server_.host.reply;
    ++ended_;
    if (traffic_.most_in_flight == 0) return;
    replies_.push_back(end);
    call_client(end);
  }

  const Server& server_;
  const RequestTraffic& traffic_;
  QueueRecord record_;
  std::deque<std::vector<double>> stages_free_;
  std::vector<Worker> workers_;
  Pool main_;
  Pool prefill_;
  std::vector<bool> is_called_;          ///< for each worker: it is about to begin a step
  std::vector<double> front_ends_free_;  ///< for each worker
  std::vector<double> links_free_;       ///< for each rank of the main pool
  std::priority_queue<Event, std::vector<Event>, std::greater<>> events_;
  std::deque<double> replies_;  ///< when ended requests' last tokens reach the client
  double now_ = 0;
  RequestId next_ = 0;            ///< to be sent
  RequestId awaited_ = SIZE_MAX;  ///< the request whose arrival has a client_ready event queued
  Count ended_ = 0;
};

}  // namespace

QueueRecord run_queue(const Server& server, const RequestTraffic& traffic,
                      const std::function<void(Count, Count)>& progress) {
  check_requests(server.pool, traffic, !server.prefill && !server.prefilled);
  if (server.prefill) check_requests(*server.prefill, traffic, true);
  return Queue(server, traffic).run(progress);
}

}  // namespace warpline
