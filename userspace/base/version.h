/* SPDX-License-Identifier: MIT */
#ifndef TIEREMU_VERSION_H
#define TIEREMU_VERSION_H

#define TIEREMU_VERSION "0.1.0"

#endif
