# shellcheck shell=bash
# A repository whose branch slows the trainer down.
commit() { git -c user.name=docs -c user.email=docs@example.invalid commit -q --allow-empty "$@"; }
git init -q -b main
git add train.py
commit -m 'Add the trainer'
git tag v1.0
commit -m 'Change nothing'
git checkout -q -b my-branch
sed -i '1a import sys; sys.argv.append("--slowdown=1.25")' train.py
commit -am 'Slow it down'
