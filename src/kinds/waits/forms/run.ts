import { FOLLOWING } from "../../runs/following.ts";
import { defineForm } from "../form.ts";

export const onRun = defineForm("run", FOLLOWING);
