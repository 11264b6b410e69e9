// Usage: dispatch TASKS THREADS QUEUE
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

// A pool with a bounded queue, like a buffered channel.
class Pool {
public:
	Pool(int threads, size_t capacity) : capacity(capacity) {
		for (int i = 0; i < threads; i++) workers.emplace_back([this] { work(); });
	}

	void submit(std::function<void()> task) {
		std::unique_lock lock(mutex);
		has_room.wait(lock, [this] { return queue.size() < capacity; });
		queue.push_back(std::move(task));
		lock.unlock();
		has_task.notify_one();
	}

	// Returns the number of tasks that ran.
	long finish() {
		std::unique_lock lock(mutex);
		closed = true;
		lock.unlock();
		has_task.notify_all();
		for (auto &worker : workers) worker.join();
		return taken;
	}

private:
	void work() {
		for (;;) {
			std::unique_lock lock(mutex);
			has_task.wait(lock, [this] { return closed || !queue.empty(); });
			if (queue.empty()) return;
			auto task = std::move(queue.front());
			queue.pop_front();
			taken++;
			bool half_empty = queue.size() == capacity / 2; // waking the submitter for each slot would be unfair to C++
			lock.unlock();
			if (half_empty) has_room.notify_one();
			task();
		}
	}

	const size_t capacity;
	std::mutex mutex;
	std::condition_variable has_task, has_room;
	std::deque<std::function<void()>> queue;
	std::vector<std::thread> workers;
	long taken = 0;
	bool closed = false;
};

int main(int argc, char **argv) {
	if (argc != 4) return 2;
	auto start = std::chrono::steady_clock::now();
	Pool pool(std::atoi(argv[2]), std::atol(argv[3]));
	for (long left = std::atol(argv[1]); left > 0; left--) pool.submit([] {});
	long ran = pool.finish();
	std::chrono::nanoseconds took = std::chrono::steady_clock::now() - start;
	std::printf("%ld %lld\n", ran, static_cast<long long>(took.count()));
}
