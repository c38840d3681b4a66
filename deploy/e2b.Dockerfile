# What each E2B or container sandbox starts as. `reprobot template` builds it for either.
#
# E2B takes one stage only, and forgets ENV once the build is over. A command in a sandbox gets no
# profile either, so a tool has to be in /usr/local/bin or /usr/bin, and to need no variable.
FROM node:24-trixie

RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
        ca-certificates curl git procps ripgrep unzip xz-utils \
        build-essential cmake libssl-dev meson ninja-build pkgconf \
        python3 python3-dev python3-pip python3-venv python-is-python3 \
        golang-go \
        rustup \
        default-jdk-headless maven \
        ruby-full bundler libyaml-dev \
        php-cli php-curl php-mbstring php-xml composer \
        chromium fonts-liberation fonts-noto-core fonts-noto-cjk fonts-noto-color-emoji \
    && apt-get clean

# E2B boots systemd, which would mount /tmp in half of the memory. Installers unpack there.
RUN mkdir -p /etc/systemd/system && ln -sf /dev/null /etc/systemd/system/tmp.mount

# E2B has made this user by now. A container runs as user 1000, which this base image calls `node`.
RUN id user || { usermod --login user --home /home/user --move-home node && groupmod -n user node; }

# Add your own steps here, where they run as root.

USER user
WORKDIR /home/user

# In the user's home, where set-up can add the version that a repository pins.
RUN rustup set profile minimal \
    && rustup toolchain install stable --no-self-update --component clippy --component rustfmt \
    && rustup default stable

# Fail now if a tool does not work with as little as a sandbox gives it.
RUN env -i HOME=/home/user PATH=/usr/local/bin:/usr/bin:/bin bash -ec ' \
    git --version; tar --version; python3 -m pip --version; python3 -c "import ensurepip"; \
    node --version; npm --version; go version; cargo --version; \
    cmake --version; make --version; cc --version; c++ --version; javac --version; mvn --version; \
    meson --version; ruby --version; bundle --version; php --version; composer --version; \
    chromium --version'
