#include "base/os/program.h"

#include <fcntl.h>
#include <io.h>

#include <atomic>
#include <cstdlib>

#include "base/os/process.h"
#include "base/os/service.h"
#include "base/os/windows/win32.h"

namespace os {
namespace {

std::atomic<bool> is_interrupted{false};

HANDLE HandleOfStream(FILE* stream) { return AsHandle(_get_osfhandle(_fileno(stream))); }

// As the C runtime splits a command line: backslashes are doubled only before a quote.
std::string Quoted(const std::string& word) {
  std::string quoted = "\"";
  size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + "\" ";
}

}  // namespace

void PrepareStandardStreams() {
  for (FILE* stream : {stdin, stdout, stderr}) _setmode(_fileno(stream), _O_BINARY);
  for (FILE* stream : {stdout, stderr}) {
    if (DWORD mode = 0; GetConsoleMode(HandleOfStream(stream), &mode))
      SetConsoleMode(HandleOfStream(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
  }
  // The console outlasts this program.
  static const UINT old_page = GetConsoleOutputCP();
  SetConsoleOutputCP(CP_UTF8);
  std::atexit([] {
    std::fflush(nullptr);
    SetConsoleOutputCP(old_page);
  });
}

// _isatty says yes to NUL too.
bool IsTerminal(FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(HandleOfStream(stream), &mode);
}

void SetVariable(const char* name, const std::string& value) {
  _wputenv_s(Wide(name).c_str(), Wide(value).c_str());
}

std::optional<int> RunProgram(const std::vector<std::string>& words, const File& input) {
  // CreateProcess would look in the current folder first.
  const std::wstring folders = Wide(Variable("PATH").value_or(""));
  const std::wstring program = Fetched([&](wchar_t* to, DWORD room) {
    return SearchPathW(folders.c_str(), Wide(words[0]).c_str(), L".exe", room, to, nullptr);
  });
  std::string line;
  for (const std::string& word : words) line += Quoted(word);
  SetFilePointer(HandleOf(input), 0, nullptr, FILE_BEGIN);
  SetHandleInformation(HandleOf(input), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
  STARTUPINFOW start{};
  start.cb = sizeof start;
  start.dwFlags = STARTF_USESTDHANDLES;
  start.hStdInput = HandleOf(input);
  start.hStdOutput = HandleOfStream(stdout);
  start.hStdError = HandleOfStream(stderr);
  PROCESS_INFORMATION child{};
  if (program.empty() || !CreateProcessW(program.c_str(), Wide(line).data(), nullptr, nullptr, TRUE,
                                         0, nullptr, nullptr, &start, &child))
    return std::nullopt;
  DWORD status = 1;
  WaitForSingleObject(child.hProcess, INFINITE);
  GetExitCodeProcess(child.hProcess, &status);
  CloseHandle(child.hThread);
  CloseHandle(child.hProcess);
  return static_cast<int>(status);
}

// The handler has a thread of its own. If it declines, the system ends the process.
void CatchInterrupts() {
  SetConsoleCtrlHandler(
      [](DWORD event) -> BOOL {
        if (event > CTRL_BREAK_EVENT || is_interrupted.exchange(true)) return FALSE;
        CancelIoEx(GetStdHandle(STD_INPUT_HANDLE), nullptr);
        return TRUE;
      },
      TRUE);
}

bool IsInterrupted() { return is_interrupted.load(std::memory_order_relaxed); }

void CatchStopRequests() { CatchInterrupts(); }

bool AwaitStopRequest(std::chrono::milliseconds longest) {
  constexpr std::chrono::milliseconds kStep{50};
  for (; longest.count() > 0 && !IsInterrupted(); longest -= kStep) Sleep(kStep.count());
  return IsInterrupted();
}

}  // namespace os
