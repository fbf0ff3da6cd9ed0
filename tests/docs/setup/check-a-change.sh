# shellcheck shell=bash
# A repository whose uncommitted change slows the trainer down.
git init -q -b main
git add train.py
git -c user.name=docs -c user.email=docs@example.invalid commit -q -m 'Add the trainer'
sed -i '1a import sys; sys.argv.append("--slowdown=1.25")' train.py
