// The DICOM module: a program that answers the library's requests with GDCM. It is not a shared
// library, because on damaged files GDCM aborts, prints, and allocates whatever a length claims.
#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

#include <gdcmTrace.h>

#include "module.hpp"

namespace
{
// Ends the program once the library has gone.
template <typename Transfer, typename Byte>
void transfer_all(Transfer transfer, Byte *at, size_t bytes)
{
    while (bytes) {
        const ssize_t done = transfer(STDIN_FILENO, at, bytes);
        if (done == 0 || (done < 0 && errno != EINTR))
            _exit(EXIT_SUCCESS);
        at += std::max<ssize_t>(done, 0);
        bytes -= static_cast<size_t>(std::max<ssize_t>(done, 0));
    }
}

void receive(void *data, size_t bytes)
{
    transfer_all(read, static_cast<char *>(data), bytes);
}

void answer(const void *data, size_t bytes)
{
    transfer_all(write, static_cast<const char *>(data), bytes);
}

// Gives a request far more memory and processor time than a sound file needs, and no more.
void limit_work(const std::string &path, int64_t decoded_bytes)
{
    struct stat status = {};
    stat(path.c_str(), &status);
    const int64_t megabytes = (status.st_size + decoded_bytes) >> 20;
    rlimit memory;
    getrlimit(RLIMIT_DATA, &memory);
    memory.rlim_cur = std::min(static_cast<rlim_t>(512 + 64 * megabytes) << 20, memory.rlim_max);
    setrlimit(RLIMIT_DATA, &memory);
    const itimerval seconds = {{0, 0}, {3 + megabytes, 0}};
    setitimer(ITIMER_PROF, &seconds, nullptr);
}

template <typename Work> vxki_dicom_outcome attempt(Work work)
{
    refusal result{VXKI_DICOM_GOOD, ""};
    if (ftruncate(STDERR_FILENO, 0) == 0)
        lseek(STDERR_FILENO, 0, SEEK_SET);
    try {
        work();
    } catch (const refusal &ours) {
        result = ours;
    } catch (...) {
        result = {VXKI_DICOM_DAMAGED, "GDCM cannot parse it"};
    }
    vxki_dicom_outcome outcome = {result.verdict, ""};
    result.cause.copy(outcome.cause, sizeof outcome.cause - 1);
    return outcome;
}

void answer_with_description(const std::string &path)
{
    vxki_dicom_header header{};
    std::vector<vxki_dicom_plane> planes;
    limit_work(path, 0);
    header.outcome = attempt([&] { describe_file(path, header, planes); });
    header.planes = static_cast<int32_t>(planes.size());
    answer(&header, sizeof header);
    answer(planes.data(), planes.size() * sizeof planes[0]);
}

void answer_with_frame(frame_decoder &decoder, const std::string &path,
                       const vxki_dicom_request &request)
{
    const int64_t bytes = vxki_dicom_frame_bytes(&request.pixels);
    const char *frame = nullptr;
    limit_work(path, bytes);
    const vxki_dicom_outcome outcome =
        attempt([&] { frame = decoder.decode(path, request.pixels, request.frame); });
    answer(&outcome, sizeof outcome);
    if (outcome.verdict == VXKI_DICOM_GOOD)
        answer(frame, static_cast<size_t>(bytes));
}

void prepare_process()
{
    closefrom(STDERR_FILENO + 1);  // The host's files.
    const rlimit no_core = {0, 0}; // A dump would hold the patient's details.
    setrlimit(RLIMIT_CORE, &no_core);
    dup2(memfd_create("complaints", 0), STDERR_FILENO);
    gdcm::Trace::WarningOff();
    gdcm::Trace::ErrorOff();

    // GDCM makes several copies of each frame. Fresh pages for them would take a third longer.
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);

    // JPEG 2000 starts a thread for each processor, and their stacks count towards the limit.
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 512 << 10);
    pthread_setattr_default_np(&small_stack);
}
} // namespace

int main()
{
    prepare_process();
    const uint64_t greeting = VXKI_DICOM_GREETING;
    answer(&greeting, sizeof greeting);
    for (frame_decoder decoder;;) {
        vxki_dicom_request request;
        receive(&request, sizeof request);
        std::string path(request.path_bytes, 0);
        receive(&path[0], path.size());
        if (request.frame < 0)
            answer_with_description(path);
        else
            answer_with_frame(decoder, path, request);
    }
}
