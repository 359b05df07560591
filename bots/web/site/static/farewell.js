// Leaves no draft behind after a sign-out or an erasure.
import { clear } from "./storage.js";

clear();
