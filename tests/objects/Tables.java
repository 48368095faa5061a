// SPDX-License-Identifier: MIT
// A cold table that comes first, and a hot one that is read at random: java Tables READS
import java.util.Arrays;

class Tables {
	public static void main(String[] words) {
		long[] cold = new long[6 << 20], hot = new long[2 << 20];
		long key = 1;

		Arrays.fill(cold, 1);
		Arrays.fill(hot, 1);
		for (long reads = Long.parseLong(words[0]); reads > 0; reads--)
			key = key * 0x9e3779b97f4a7c15L + hot[(int)((key >>> 24) % hot.length)];
		System.out.println(key + cold[0]);
	}
}
