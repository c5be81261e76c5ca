// shardcheck's flags, which fill in CheckOptions and AuditOptions.
#pragma once

#include <shard/check.h>

#include "common/command_line.h"

namespace shard::cli {

void add_check_flags(Command& command, CheckOptions& options);
void add_audit_flags(Command& command, AuditOptions& options);

}  // namespace shard::cli
