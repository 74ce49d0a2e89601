// For our programs that listen on ports.
#pragma once

#include <chrono>

namespace os {

// From now on Ctrl-C and a request to terminate are only noted, and disturb no call. Nor does a
// closed socket end the process. A second Ctrl-C does.
void CatchStopRequests();
// Whether one has come, now or before.
bool AwaitStopRequest(std::chrono::milliseconds longest);

#ifndef _WIN32  // The server is not built there.
// As many as the system allows.
void AllowMoreOpenFiles();
// Lets the process's other threads go first.
void LowerThisThreadsPriority();
// Whether the other end has stopped sending, even if some of its bytes are unread.
bool HasHungUp(int socket);
#endif

}  // namespace os
