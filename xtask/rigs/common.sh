# What the rigs' scripts share. xtask sets WGEMM_RIGS, the folder that they install into.
set -euo pipefail

declare -r SCRIPTS=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
declare -r RIGS=$(realpath -m "$WGEMM_RIGS")
# A small Debian 13 system, whose Wine and Mesa are new enough whatever this machine has.
declare -r TREE=$RIGS/debian

# in_tree [NAME=VALUE...] COMMAND...: runs it with the tree's /usr and /etc. Other paths stay as they are.
in_tree() {
    unshare --mount sh -ec 'mount --bind "$0/etc" /etc; mount --bind "$0/usr" /usr; exec "$@"' "$TREE" \
        /usr/bin/env -u LD_LIBRARY_PATH PATH=/usr/bin LC_ALL=C.UTF-8 "$@"
}
